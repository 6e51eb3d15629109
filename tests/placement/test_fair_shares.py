import numpy as np
import pytest
from scipy.optimize import linprog

from slackwater.placement.shares.rules import RULES, tasks_alone, whole_share
from slackwater.placement.shares.solver import fair_tasks

SEEDS = range(12)
CLOSE = 1e-5


def totals(demand, capacity, allowed=None, **options):
    allowed = None if allowed is None else np.array(allowed, bool)
    tasks = fair_tasks(np.array(demand, float), np.array(capacity, float), allowed, **options)
    return tasks.sum(axis=1)


def cluster(seed, tenants=5, hosts=5, resources=3):
    random = np.random.default_rng(seed)
    demand = random.integers(0, 5, (tenants, resources)).astype(float)
    demand[:, 0] += 1
    allowed = random.random((tenants, hosts)) < 0.5
    allowed[np.arange(tenants), random.integers(hosts, size=tenants)] = True
    capacity = random.integers(1, 20, (hosts, resources)).astype(float)
    return demand, capacity, allowed, random.choice([0.5, 1, 1, 3], tenants)


def tasks_in(bundles, demand, allowed):
    """What a tenant could really run in the resources given on each host."""
    return tasks_alone(demand, bundles)[allowed].sum()


def most_for(tenant, floors, demand, capacity, allowed):
    """An independent program: one tenant's most tasks while each keeps its floor."""
    tenants, hosts = allowed.shape
    sums = np.kron(np.eye(tenants), np.ones(hosts))
    uses = np.vstack([np.kron(column, np.eye(hosts)) for column in demand.T])
    solved = linprog(
        -sums[tenant],
        np.vstack([uses, -sums]),
        np.concatenate([capacity.T.ravel(), -floors * (1 - 1e-9)]),
        bounds=[(0, None if free else 0) for free in allowed.ravel()],
    )
    return -solved.fun


def test_tsf_on_three_machines():
    demand, capacity = [[1, 2], [3, 1], [1, 4]], np.array([[9, 12], [3, 4], [9, 12]])
    assert [tasks_alone(np.array(d), capacity).sum() for d in demand] == [14, 7, 7]
    assert totals(demand, capacity, [[1, 1, 0], [0, 1, 0], [1, 1, 1]]) == pytest.approx([6, 1, 3])


def test_lying_about_constraints_pays_under_cdrf_and_not_under_tsf():
    demand, capacity = [[1, 2], [1, 3]], [[18, 18], [18, 18]]
    truth, lie = [[1, 1], [0, 1]], [[1, 1], [1, 1]]
    assert totals(demand, capacity, truth, rule="cdrf") == pytest.approx([12, 4])
    assert totals(demand, capacity, lie, rule="cdrf") == pytest.approx([9, 6])
    # The liar can use all six: they fit on its real host, beside the other's nine.
    fits = most_for(1, np.array([9, 0]), *map(np.array, (demand, capacity, truth)))
    assert fits == pytest.approx(6)
    for declared in (truth, lie):
        assert totals(demand, capacity, declared) == pytest.approx([9, 6])


def test_drf_pools_the_hosts():
    assert totals([[1, 4], [3, 1]], [[9, 18]], rule="drf") == pytest.approx([3, 2])
    assert totals([[1, 4], [3, 1]], [[8, 1], [1, 17]], rule="drf") == pytest.approx([3, 2])


def test_drfh_keeps_hosts_apart():
    tasks = totals([[0.2, 1], [1, 0.2]], [[2, 12], [12, 2]], rule="drfh")
    assert tasks == pytest.approx([10, 10])


def test_cmmf_under_nested_constraints():
    allowed = np.arange(10) < np.array([[2], [5], [10]])
    assert totals([[1]] * 3, [[1]] * 10, allowed, rule="cmmf") == pytest.approx([2, 3, 5])


def test_what_one_tenant_does_not_want_goes_to_the_others():
    assert totals([[1]] * 3, [[12]], most=np.array([1, 5, np.inf])) == pytest.approx([1, 5, 6])


@pytest.mark.parametrize("seed", range(4))
def test_tsf_is_drf_on_one_host_and_cmmf_on_one_resource(seed):
    demand, capacity, allowed, weight = cluster(seed)
    one_host = [totals(demand, capacity[:1], weight=weight, rule=r) for r in ("tsf", "drf")]
    assert one_host[0] == pytest.approx(one_host[1], abs=CLOSE)
    narrow = demand[:, :1], capacity[:, :1], allowed
    assert totals(*narrow) == pytest.approx(totals(*narrow, rule="cmmf"), abs=CLOSE)


@pytest.mark.parametrize("seed", SEEDS)
def test_shares_are_feasible_and_max_min_fair_and_so_pareto_efficient(seed):
    demand, capacity, allowed, weight = cluster(seed)
    rule = [rule for rule in RULES if rule != "drf"][seed % 4] if seed > 3 else "tsf"
    placed = fair_tasks(demand, capacity, allowed, weight, rule=rule)
    assert (placed.T @ demand <= capacity + 1e-9).all() and not placed[~allowed].any()
    tasks = placed.sum(axis=1)
    whole = [whole_share(rule, d, capacity, a) for d, a in zip(demand, allowed, strict=True)]
    shares = tasks / whole / weight
    for tenant, share in enumerate(shares):
        poorer = tasks * (shares <= share + 1e-7)  # even the richer may not be robbed to help it
        assert most_for(tenant, poorer, demand, capacity, allowed) <= tasks[tenant] + CLOSE


@pytest.mark.parametrize("seed", SEEDS)
def test_sharing_incentive(seed):
    demand, capacity, allowed, _ = cluster(seed)
    pools = np.random.default_rng(seed).dirichlet(np.ones(len(demand)), len(capacity)).T
    own = [
        tasks_in(capacity * p[:, None], d, a)
        for p, d, a in zip(pools, demand, allowed, strict=True)
    ]
    weight = np.array(own) / [tasks_alone(d, capacity).sum() for d in demand]
    assert (totals(demand, capacity, allowed, weight=weight) >= np.array(own) - CLOSE).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_envy_freeness(seed):
    demand, capacity, allowed, weight = cluster(seed)
    placed = fair_tasks(demand, capacity, allowed, weight)
    for me, other in np.ndindex(len(demand), len(demand)):
        theirs = tasks_in(np.outer(placed[other], demand[other]), demand[me], allowed[me])
        assert theirs * weight[me] / weight[other] <= placed[me].sum() + CLOSE


@pytest.mark.parametrize("about", ["demands", "constraints", "both"])
@pytest.mark.parametrize("seed", SEEDS)
def test_strategy_proofness(seed, about):
    demand, capacity, allowed, weight = cluster(seed)
    honest = totals(demand, capacity, allowed, weight=weight)[0]
    said, where, random = demand.copy(), allowed.copy(), np.random.default_rng([seed, 1])
    if about != "constraints":
        said[0] = said[0] * random.uniform(0.7, 2, 3) + random.integers(2, size=3)
    if about != "demands":
        where[0] ^= random.random(len(capacity)) < 0.5
    placed = fair_tasks(said, capacity, where, weight)
    assert tasks_in(np.outer(placed[0], said[0]), demand[0], allowed[0]) <= honest + CLOSE


def test_units_do_not_matter():
    demand, capacity, allowed, weight = cluster(0)
    units = np.array([1e-3, 2**30, 1])
    scaled = totals(demand * units, capacity * units, allowed, weight=weight * 1e6)
    assert scaled == pytest.approx(totals(demand, capacity, allowed, weight=weight), abs=CLOSE)
