"""The policy `slurm` on cases worked by hand, against a plain model, and against Slurm itself."""

import numpy as np
import pytest
from servers.programs import wait_until
from servers.slurm import slurm_cluster

from slackwater.core.errors import InputError
from slackwater.core.units import DAY, HOUR
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.policies.orders._fair_tree import Associations
from slackwater.placement.policies.policy import Policy
from slackwater.placement.policies.slurm_conf import SlurmConf, read_slurm_conf
from slackwater.placement.replay.engine import Engine, replay
from slackwater.placement.replay.simulation_input import SimulationInput


def starts(policy, cores, **jobs):
    scenario = SimulationInput.of({"time_limit_s": jobs["run_s"]} | jobs, Hosts.of([cores]))
    return replay(scenario, policy).jobs["started_s"].to_list()


def test_every_waiting_job_is_protected_where_easy_protects_the_first():
    jobs = {"submitted_s": range(4), "run_s": [100, 100, 100, 250], "cpu": [3, 2, 4, 1]}
    assert starts("easy", 4, **jobs) == [0, 100, 253, 3]
    assert starts("slurm", 4, **jobs) == [0, 100, 200, 300]
    assert starts("slurm:bf_window=2", 4, **jobs) == [0, 100, 253, 3]


def test_backfill_can_be_turned_off_or_limited():
    jobs = {"submitted_s": range(4), "run_s": [100, 9, 9, 9], "cpu": [1, 2, 2, 1]}
    jobs["tenant"] = list("abbc")
    assert starts("slurm", 2, **jobs)[3] == 3
    assert starts("slurm:SchedulerType=sched/builtin", 2, **jobs)[3] == 118
    assert starts("slurm:bf_max_job_test=2", 2, **jobs)[3] == 118
    assert starts("slurm:bf_max_job_test=2,bf_max_job_user=1", 2, **jobs)[3] == 3


@pytest.mark.parametrize(
    ("options", "winner"),
    [
        ("", 1),
        ("PriorityWeightJobSize=1000", 2),
        ("PriorityWeightJobSize=1000,PriorityFavorSmall=YES", 1),
        ("PriorityWeightJobSize=1000,PriorityType=priority/basic", 1),
        ("PriorityWeightQOS=1000,QOS=high=10|low=1", 2),
        ("PriorityWeightPartition=1000,PriorityJobFactor=debug=5", 2),
        ("PriorityTier=debug=2,PriorityWeightAge=99999", 2),
        ("PriorityWeightFairshare=1000", 2),
        ("PriorityWeightFairshare=1000,PriorityFlags=NO_FAIR_TREE", 2),
        ("PriorityWeightFairshare=1000,Fairshare=new=0", 1),
        # Size gives the second 250 more, and an hour of age gives the first 240 or 260.
        ("PriorityWeightJobSize=1000,PriorityWeightAge=2400,PriorityMaxAge=10:00:00", 2),
        ("PriorityWeightJobSize=1000,priorityweightage=2600,PriorityMaxAge=0-10", 1),
    ],
)
def test_each_factor_decides_who_goes_next(options, winner):
    jobs = {"submitted_s": [0, HOUR, 2 * HOUR], "run_s": [3 * HOUR, 60, 60], "cpu": [4, 3, 4]}
    jobs |= {"tenant": ["old", "old", "new"], "qos": ["low", "low", "high"]}
    jobs |= {"category": ["main", "main", "debug"]}
    assert starts(f"slurm:{options}", 4, **jobs)[winner] == 3 * HOUR


def test_fair_tree_ranks_every_user_of_a_modest_account_above_those_of_a_greedy_one():
    jobs = {"run_s": [1] * 4, "tenant": list("abcd"), "account": ["x", "x", "y", "y"]}
    users = Associations({}, half_life_s=0)
    for job, cores in zip(
        SimulationInput.of(jobs, Hosts.of([1])).arrivals(), [0, 6, 1, 3], strict=True
    ):
        users.hold(job, cores, 0)
    assert users.fair_tree(100).tolist() == [0.5, 0.25, 1, 0.75]
    # a has used nothing, but bears half of its account's 60%, on a quarter of the shares.
    assert users.classic(100, 1)[0] == pytest.approx(2 ** -(0.3 / 0.25))


def plainly_backfilled(submitted_s, run_s, limit_s, cpu, cores):
    """Each second, plan each waiting job in turn on a calendar, and start those due now."""
    started, now = {}, 0
    while len(started) < len(cpu):
        free = np.full(sum(limit_s) + 1, cores)
        for job, start in started.items():
            if start + run_s[job] > now:
                free[: start + limit_s[job] - now] -= cpu[job]
        events = {*submitted_s, *(start + run_s[job] for job, start in started.items())}
        for job in range(len(cpu)) if now in events else ():
            if job not in started and submitted_s[job] <= now:
                at = next(
                    t for t in range(len(free)) if free[t : t + limit_s[job]].min() >= cpu[job]
                )
                free[at : at + limit_s[job]] -= cpu[job]
                started |= {job: now} if at == 0 else {}
        now += 1
    return [started[job] for job in range(len(cpu))]


@pytest.mark.parametrize("seed", range(6))
def test_on_a_pool_it_is_conservative_backfilling(seed):
    random = np.random.default_rng(seed)
    submitted_s, run_s = np.sort(random.integers(0, 80, 25)), random.integers(1, 15, 25)
    limit_s, cpu = run_s + random.integers(0, 9, 25), random.integers(1, 9, 25)
    jobs = {"submitted_s": submitted_s, "run_s": run_s, "time_limit_s": limit_s, "cpu": cpu}
    assert starts("slurm", 8, **jobs) == plainly_backfilled(*jobs.values(), 8)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("PriorityWeightAge=-1", "PriorityWeightAge: Input should be greater"),
        ("PriorityWeightAges=1", "no option 'PriorityWeightAges'"),
        ("self=1", "no option 'self'"),
        ("PriorityMaxAge=soon", "not a duration"),
        ("PriorityFlags=MAX_TRES", "MAX_TRES is not replayed"),
        ("QOS=high", "QOS"),
    ],
)
def test_wrong_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        Policy.parse(f"slurm:{options}")


SITE = """ClusterName=owl  # PriorityWeightJobSize=5
#PriorityWeightQOS=7
priorityweightage = 500
PriorityDecayHalfLife=14-0
PriorityFlags=NO_FAIR_TREE,MAX_TRES
PreemptType=preempt/qos
SchedulerParameters=bf_continue,bf_window=4320,defer
PartitionName=DEFAULT PriorityJobFactor=3
PartitionName=main Nodes=n[1-9] QOS=normal
PartitionName=debug Nodes=n1 \\
    PriorityTier=9
"""


def test_a_sites_file_sets_what_a_policy_leaves_open_and_only_changes_are_advised():
    options, left_out = read_slurm_conf(SITE)
    site = SlurmConf.of(options)
    assert (site.PriorityWeightAge, site.PriorityWeightJobSize, site.PriorityWeightQOS) == (
        500,
        0,
        0,
    )
    assert (site.PriorityDecayHalfLife, site.bf_window) == (14 * DAY, 4320)
    assert site.PriorityJobFactor == {"main": 3, "debug": 3}
    assert site.PriorityTier == {"main": 1, "debug": 9}
    assert left_out == ["PreemptType", "MAX_TRES"]
    order = Policy.parse("slurm-fair:bf_window=10080").order
    order.inherit(options)
    assert order.conf.lines(site) == [
        "PriorityWeightAge=10000",
        "PriorityWeightFairshare=10000",
        "# In SchedulerParameters: bf_window=10080",
    ]
    with pytest.raises(InputError, match=r"not a slurm\.conf"):
        read_slurm_conf("host,cpu\na,4\n")


@pytest.mark.parametrize(
    "policy",
    [
        "slurm-fair:PriorityDecayHalfLife=36h,PriorityMaxAge=90,PriorityCalcPeriod=2",
        "slurm-small",
        "slurm:PriorityWeightJobSize=900000,PriorityFlags=SMALL_RELATIVE_TO_TIME|NO_FAIR_TREE",
    ],
)
def test_slurm_takes_the_advised_lines_and_gives_jobs_the_same_size_priority(policy, tmp_path):
    conf = Policy.parse(policy).order.conf
    settings = dict(line.split("=") for line in conf.lines())
    jobs = {"cpu": [1, 3, 4], "run_s": [1] * 3, "time_limit_s": [120, 600, 60]}
    # One host would be a pool to the policy, so both clusters get a second that runs nothing.
    settings["NodeName"] = "spare NodeAddr=127.0.0.1 CPUs=4 State=CLOUD"
    with slurm_cluster(tmp_path, cores=4, settings=settings) as slurm:
        slurm.run("scontrol", "update", "NodeName=spare", "State=DRAIN", "Reason=spare")
        shown, _ = read_slurm_conf(slurm.run("scontrol", "show", "config").stdout)
        assert SlurmConf.of(shown) == conf
        if not conf.PriorityWeightJobSize:
            return
        slurm.wait_for(slurm.submit("sleep 60", "-n4", "-t9"), "RUNNING")
        sizes = zip(jobs["cpu"], jobs["time_limit_s"], strict=True)
        ids = [slurm.submit("true", f"-n{cpu}", f"-t{limit_s // 60}") for cpu, limit_s in sizes]
        wait_until(lambda: len(slurm.run("sprio", "-h").stdout.splitlines()) == 3, "priorities")
        theirs = [int(slurm.field(job, "PriorityLong")) for job in ids]
    scenario = SimulationInput.of(jobs, Hosts.of([4, 4]))
    engine = Engine(scenario, policy)
    engine.view.now_s, ours = 0, []
    for job in scenario.arrivals():
        engine.policy.order.submitted(job)
        ours.append(-engine.policy.order.rank(job)[1])
    assert ours == pytest.approx(theirs, abs=1)
