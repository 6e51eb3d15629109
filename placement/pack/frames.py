"""A plan as rows of its tables."""

import math
from itertools import compress

import numpy as np
import polars as pl

from slackwater.core.kubernetes import pod_of
from slackwater.core.tables.plans import PLANS
from slackwater.core.times import moment
from slackwater.core.units import HOUR
from slackwater.placement.pack import inventory
from slackwater.placement.pack.overhead import DaemonSets
from slackwater.placement.pack.parts import parts
from slackwater.placement.pack.planner import Plan
from slackwater.placement.pack.problem import sizes_by_request
from slackwater.placement.pack.realized_load import overload_attribution
from slackwater.placement.pack.spec import PlanSpec
from slackwater.placement.policies.footprint import FULL

MAX_DRIVERS = 50


def _host_names(plan: Plan) -> tuple[list[str], list[str]]:
    """The names of the working hosts, and of the spares."""
    packing = plan.packing
    kinds = np.r_[packing.kinds, plan.spares].astype(int)
    names = inventory.names(plan.problem, kinds)
    idle = np.setdiff1d(np.arange(len(names)), packing.used).tolist()
    spares = []
    for kind in plan.spares:
        spares.append(next(host for host in idle if kinds[host] == kind))
        idle.remove(spares[-1])
    return [names[host] for host in packing.used], [names[host] for host in spares]


def _host_of_each(plan: Plan) -> np.ndarray:
    working, _ = _host_names(plan)
    return np.array(working, object)[np.searchsorted(plan.packing.used, plan.packing.host)]


def _need(plan: Plan) -> np.ndarray:
    return plan.problem.need_by_hour(sizes_by_request(plan.policy))


def placement(plan: Plan, daemons: DaemonSets | None = None) -> pl.DataFrame:
    """Those without a host come first. A container goes where its pod does, and a job that spans
    hosts is listed on the first."""
    problem = plan.problem
    placed = zip(_host_of_each(plan), problem.today, problem.demand.too_new.tolist(), strict=True)
    of_pod = {pod: (None, None, None, why) for pod, why in problem.unplaced.items()}
    named = compress(zip(problem.names, placed, strict=True), problem.demand.named)
    of_pod |= {pod: (*row, None) for pod, row in reversed(list(named))}
    rows = [(name, *of_pod[pod_of(name)]) for name in plan.workloads]
    columns = ("workload", "host", "previous_host", "too_new", "reason")
    frame = pl.DataFrame(rows, {name: PLANS.schema[name] for name in columns}, orient="row")
    silence = problem.demand.silence
    frame = frame.with_columns(
        state=pl.Series(silence.states[silence.known].tolist(), dtype=pl.String)
    )
    daemons = daemons or DaemonSets()
    reasons = dict.fromkeys(daemons.on_hosts, "its DaemonSet runs on every host that suits it")
    reasons |= dict.fromkeys(daemons.beside, "it stays on a node of its own, beside these hosts")
    others = pl.DataFrame(
        list(reasons.items()), dict.fromkeys(("workload", "reason"), pl.String), orient="row"
    )
    return pl.concat([frame.sort("host", "workload"), others], how="diagonal")


def hosts(plan: Plan) -> pl.DataFrame:
    problem, packing, types = plan.problem, plan.packing, plan.problem.spec.types
    (working, spares), named = _host_names(plan), problem.demand.named
    load, weights = packing.load(problem.scenarios), problem.demand.weights
    kinds = [types[kind] for kind in [*packing.used_kinds, *plan.spares]]
    offered = [
        {
            "host": name,
            "spare": name in spares,
            "cpu": kind.cpu if math.isfinite(kind.cpu) else None,
            "memory": kind.memory if math.isfinite(kind.memory or 0) else None,
            "price": kind.price,
            "labels": "|".join(sorted(kind.labels)) or None,
            "pool": kind.pool,
        }
        for name, kind in zip(working + spares, kinds, strict=True)
    ]
    planned = {
        "host": working,
        "workloads": [int(named[rows].sum()) for rows in packing.rows()],
        "cpu_for_arrivals": packing.load(problem.demand.cpu_peak[:, None], ~named)[:, 0],
        "cpu_mean": load @ weights,
        "cpu_peak": load.max(axis=1),
        "memory_planned": packing.load(_need(plan)[..., 0]).max(axis=1),
        "expected_overload": (load > problem.cpu[packing.used_kinds, None] * FULL) @ weights,
    }
    frame = pl.DataFrame(offered, infer_schema_length=None)
    frame = frame.join(pl.DataFrame(planned), on="host", how="left", maintain_order="left")
    return frame.with_columns(pl.col("workloads").fill_null(0))


def backtests(plan: Plan) -> pl.DataFrame:
    realized = {
        (fold.origin_s, policy): load
        for fold in plan.folds
        for policy, load in fold.realized.items()
    }
    if plan.backtest:
        realized[plan.backtest.origin_s, plan.backtest.policy] = plan.backtest.realized
    return pl.DataFrame(
        [
            {
                "origin": moment(origin_s),
                "duration_s": len(load.times_s) * load.step_s,
                "policy": policy,
                "cost": load.cost,
                **load.figures(),
            }
            for (origin_s, policy), load in realized.items()
        ]
    )


def backtest_load(plan: Plan) -> pl.DataFrame:
    if not plan.backtest:
        return pl.DataFrame()
    played = plan.backtest.realized
    hours, first = np.unique(played.times_s // HOUR * HOUR, return_index=True)
    fill, steps = played.fill, np.diff(np.r_[first, len(played.times_s)])
    return pl.DataFrame(
        {
            "host_number": np.repeat(np.arange(len(fill)) + 1, len(hours)),
            "time": np.tile(hours * 1_000_000, len(fill)),
            "peak_fill": np.maximum.reduceat(fill, first, axis=1).ravel(),
            "overload": (np.add.reduceat(fill > FULL, first, axis=1, dtype=int) / steps).ravel(),
        }
    )


def drivers(plan: Plan) -> pl.DataFrame:
    problem = plan.problem
    blamed = plan.backtest.attribution if plan.backtest else {}
    frame = pl.DataFrame(
        {
            "workload": problem.names.tolist(),
            "host": _host_of_each(plan).tolist(),
            "expected_share": overload_attribution(problem, plan.packing),
            "backtest_share": pl.Series([blamed.get(n) for n in problem.names], dtype=pl.Float64),
            "cpu_mean": problem.scenarios @ problem.demand.weights,
            "cpu_peak": problem.demand.cpu_peak,
            "cpu_request": problem.demand.requests["cpu"],
        }
    )
    larger = pl.max_horizontal("expected_share", "backtest_share")
    frame = frame.filter(problem.demand.learned)
    return frame.filter(larger > 0).sort(-larger, "workload").head(MAX_DRIVERS)


def beyond_stock(plan: Plan, asked: PlanSpec) -> int | None:
    """How many of the plan's hosts the question did not have on offer; None if it had all."""
    kinds = np.r_[plan.packing.used_kinds, plan.spares].astype(int)
    lacking = np.bincount(kinds, minlength=len(asked.types)) - asked.stock
    return int(lacking.clip(0).sum()) or None


def summary(plan: Plan) -> dict[str, object]:
    problem, spec = plan.problem, plan.problem.spec
    working, spares = len(plan.packing), len(plan.spares)
    standing_by = float(spec.prices[plan.spares].sum())
    has_requests = not all(np.isnan(given).all() for given in problem.demand.requests.values())
    by_rule = {rule: p for rule, p in plan.by_rule.items() if has_requests or rule != "request"}
    after = _host_of_each(plan)
    row: dict[str, object] = {
        "policy": plan.policy,
        "rule_won": spec.policy is None and plan.policy in plan.by_rule,
        "risk": None if spec.hosts else spec.risk,
        "horizon_s": spec.horizon_s,
        "workloads": len(set(problem.names[problem.demand.named])),
        "arrivals": spec.arrivals,
        "unplaced": len(problem.unplaced),
        "too_new": int(problem.demand.too_new.sum()),
        "hosts": working + spares,
        "spare_hosts": spares,
        **({} if spec.hosts else parts(plan)),
        "hosts_if_unmanaged": plan.if_unmanaged and plan.if_unmanaged + spares,
        "hosts_with_one_failed": working + len(inventory.standby(problem, plan.packing.used_kinds)),
        "hosts_today": len(set(problem.today) - {None}) or None,
        "cpu": problem.cpu[plan.packing.used_kinds].sum(),
        "binding": plan.binding,
        "margin": plan.margin,
        **{f"hosts_by_{rule}": len(packing) + spares for rule, packing in by_rule.items()},
    }
    if spec.moves is not None:
        row["moves"] = sum(
            old not in (None, new) for old, new in zip(problem.today, after, strict=True)
        )
    if spec.priced:
        row["cost"] = plan.packing.cost(spec.prices) + standing_by
        if "request" in by_rule:
            row["cost_by_request"] = by_rule["request"].cost(spec.prices) + standing_by
    if plan.backtest:
        played = plan.backtest.realized
        figures = played.figures()
        row |= {
            "backtest_hosts": figures.pop("hosts"),
            "backtest_cpu": played.capacity.sum(),
            "backtest_origin": moment(plan.backtest.origin_s),
            "backtest_policy": plan.backtest.policy,
            "backtest_s": len(played.times_s) * played.step_s,
            **figures,
        }
    if not all(math.isfinite(kind.cpu) for kind in spec.types):
        row |= {"cpu": None, "backtest_cpu": None}
    return row
