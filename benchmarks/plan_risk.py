"""Plan from 14 days of CPU readings, then replay the days that followed on each placement.

Only the workloads known at the origin count; plan_demand.py scores all of the demand.

Usage: python benchmarks/plan_risk.py FLEET.parquet [--cores 32 64] [--horizon 7]

"Fewest hosts" asks for 1% risk, beside rules that fill hosts by first fit. "Equal hosts" gives
every policy just enough hosts for the 99th percentile of the fleet's past total.
"""

import argparse
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from fleets import bundle_of, read_fleet

from slackwater.core.backtest.splits import Fold, split
from slackwater.core.hosts import HostType
from slackwater.core.units import DAY
from slackwater.placement.pack.by_engine import packer_for
from slackwater.placement.pack.planner import make_plan
from slackwater.placement.pack.realized_load import FoldOutcome
from slackwater.placement.pack.search import by_rule_like
from slackwater.placement.pack.spec import PlanSpec

HISTORY_DAYS = 14
RIVALS = ("request", "peak", "percentile", "n-sigma", "max", "windows", "period-aware")


def score(fold: Fold, spec: PlanSpec) -> Iterator[dict]:
    plan = make_plan(bundle_of(fold.past), spec)
    tight = math.ceil(np.quantile(np.nansum(fold.past["cpu"], axis=0), 0.99) / spec.types[0].cpu)
    packings = {
        ("fewest hosts", "default"): plan.packing,
        ("equal hosts", "default"): make_plan(
            bundle_of(fold.past), replace(spec, hosts=tight)
        ).packing,
    }
    for name in RIVALS:
        packer = packer_for(plan.problem, name)
        packings["fewest hosts", name] = by_rule_like(packer, plan.packing)
        packings["equal hosts", name] = packer.balance(np.zeros(tight, int))
    outcome = FoldOutcome(plan.problem, fold)
    for (test, policy), packing in packings.items():
        played = outcome.on(packing)
        yield {
            "test": test,
            "policy": policy,
            "by_host": played.by_host.tolist(),
            **played.figures(),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fleet")
    parser.add_argument("--cores", type=int, nargs="+", default=[32, 64])
    parser.add_argument("--horizon", type=int, default=7, help="days")
    args = parser.parse_args()

    fleet = read_fleet(args.fleet)
    requests = fleet.changes.with_columns(memory_request=pl.lit(None, pl.Float64))
    fleet = replace(fleet.only("cpu"), changes=requests)
    history, horizon = (days * fleet.steps_per_day for days in (HISTORY_DAYS, args.horizon))
    rows = []
    for origin in range(history, fleet.steps - horizon + 1, horizon):
        fold = split(fleet.window(origin - history, origin + horizon), history, horizon)
        for cores in args.cores:
            rows += score(
                fold, PlanSpec([HostType(cores)], horizon_s=args.horizon * DAY, arrivals=False)
            )
    summary = (
        pl.DataFrame(rows)
        .group_by("test", "policy")
        .agg(
            pl.sum("hosts"),
            overload=100 * pl.mean("overload"),
            worst_case=100 * pl.max("overload"),
            p90_host=100 * pl.col("by_host").explode().quantile(0.9),
            unserved=100 * pl.mean("unserved"),
        )
    )
    with pl.Config(tbl_rows=-1, float_precision=3):
        print(summary.sort("test", "hosts", "unserved"), "Shares are in percent.", sep="\n")


if __name__ == "__main__":
    main()
