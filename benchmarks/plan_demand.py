"""Plan at past origins, then replay all that followed: known workloads and newcomers alike.

Usage: python benchmarks/plan_demand.py TRACE.parquet --cores 64 [--history 35] [--horizon 7]

The trace is a readings or a workloads table, and only CPU counts. The rival is enough hosts to
run the peak of the last 14 days at 80%. It is scored as if its hosts were one machine, which
flatters it; so is the plan's count, in the column `pooled`.
"""

import argparse
import math
from dataclasses import replace

import numpy as np
import polars as pl
from fleets import bundle_of, read_fleet

from slackwater.core.aggregates import total_use
from slackwater.core.backtest.splits import split
from slackwater.core.fleet import Fleet
from slackwater.core.hosts import HostType
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.core.units import DAY, HOUR
from slackwater.features.stated import Stated
from slackwater.placement.pack.planner import make_plan
from slackwater.placement.pack.realized_load import FoldOutcome
from slackwater.placement.pack.spec import PlanSpec

RIVAL_DAYS, RIVAL_UTILIZATION = 14, 0.8
WHOLE_TRACE_S = 3660 * DAY


def read(path: str, step_s: int) -> Fleet:
    if "time" in pl.read_parquet_schema(path):
        fleet = read_fleet(path, step_s).only("cpu", "cpu_max")
    else:
        fleet = Stated.of(WORKLOADS.conform(pl.read_parquet(path))).fleet(WHOLE_TRACE_S)
    none = pl.lit(None, pl.Float64)
    return replace(fleet, changes=fleet.changes.with_columns(memory_request=none, gpu_request=none))


def nodes_in(path: str) -> dict[str, int]:
    if "nodes" not in pl.read_parquet_schema(path):
        return {}
    return dict(pl.read_parquet(path, columns=["workload", "nodes"]).drop_nulls().iter_rows())


def score(fleet: Fleet, origin: int, spec: PlanSpec, args: argparse.Namespace) -> dict[str, float]:
    day = fleet.steps_per_day
    first = max(origin - args.history * day, 0)
    fold = split(fleet.window(first, fleet.steps), origin - first, args.horizon * day)
    plan = make_plan(bundle_of(fold.fleet.window(0, fold.cut)), spec)
    total = total_use(fold.fleet, "cpu")[0] / args.cores
    past, future = total[max(fold.cut - RIVAL_DAYS * day, 0) : fold.cut], total[fold.cut :]
    rival = math.ceil(past.max() / RIVAL_UTILIZATION)
    return {
        "hosts": len(plan.packing),
        "overload": 100 * FoldOutcome(plan.problem, fold).on(plan.packing).by_host.mean(),
        "pooled": 100 * np.mean(future > len(plan.packing)),
        "rival's hosts": rival,
        "rival's overload": 100 * np.mean(future > rival),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace")
    parser.add_argument("--cores", type=float, required=True)
    parser.add_argument("--history", type=int, default=35, help="days, at most")
    parser.add_argument("--horizon", type=int, default=7, help="days")
    parser.add_argument("--origins", type=int, default=10)
    parser.add_argument("--step", type=int, default=300, help="of the readings, in seconds")
    args = parser.parse_args()

    fleet = read(args.trace, args.step)
    day, hour = fleet.steps_per_day, max(HOUR // fleet.step_s, 1)
    earliest = max(RIVAL_DAYS, min(args.history, args.horizon)) * day
    origins = np.linspace(earliest, fleet.steps - args.horizon * day, args.origins) // hour * hour
    spec = PlanSpec(
        [HostType(args.cores)], horizon_s=args.horizon * DAY, nodes=nodes_in(args.trace)
    )
    rows = pl.DataFrame([score(fleet, int(origin), spec, args) for origin in origins])
    with pl.Config(tbl_rows=-1, float_precision=2):
        print(
            rows.describe(percentiles=[]).filter(pl.col("statistic").is_in(["mean", "min", "max"])),
            "Overloads are in percent.",
            sep="\n",
        )


if __name__ == "__main__":
    main()
