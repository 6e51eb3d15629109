"""Rightsizing against KRR and VPA on unseen weeks.

    python benchmarks/rightsizing.py FLEET.parquet [--origins 14 21] [--history 15] [--all]

At each origin (in days), the method is chosen by a backtest on the days before it, and scored on
the week after it.
"""

import argparse
import time

import polars as pl
from fleets import read_fleet

from slackwater.core.backtest.splits import split
from slackwater.predictors.rightsizing.backtest import (
    AT_VPA,
    KRR,
    backtest,
    pooled,
    score_fold,
    winner,
)
from slackwater.predictors.rightsizing.usage import FleetUsage


def score(fleet, resource, origins, history, every_method):
    per_day, by_fold = fleet.steps_per_day, []
    for day in origins:
        usage = FleetUsage(fleet.window((day - history) * per_day, fleet.steps), resource)
        fold = split(usage.fleet, min(day, history) * per_day, 7 * per_day)
        began = time.process_time()
        chosen = winner(backtest(FleetUsage(fold.past, usage.resource)), usage.resource)
        print(f"day {day}: chose {chosen} in {time.process_time() - began:.1f} CPU s")
        rows = score_fold(usage, fold)
        ours = rows.filter(pl.col("model").is_in([chosen, chosen + AT_VPA]))
        ours = ours.with_columns(pl.col("model").str.replace(chosen, "slackwater", literal=True))
        rules = rows.filter(pl.col("model").str.contains("^(krr|vpa)") | every_method)
        by_fold.append(pl.concat([rules, ours]))
    return pooled(by_fold)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fleet")
    parser.add_argument("--origins", type=int, nargs="+", default=[14, 21])
    parser.add_argument("--history", type=int, default=15, help="days that Slackwater is shown")
    parser.add_argument("--all", action="store_true", help="also show the methods not chosen")
    arguments = parser.parse_args()
    fleet = read_fleet(arguments.fleet)
    for resource in (name for name in ("cpu", "memory") if name in fleet):
        print(f"\n{resource}")
        scores = score(fleet, resource, arguments.origins, arguments.history, arguments.all)
        rule = scores.filter(model=KRR).row(0, named=True)
        for row in scores.iter_rows(named=True):
            ratios = (f"{k} {row[k] / rule[k]:.3f}" for k in ("reserved", "days_above", "excess"))
            counts = f"{row['days_above']:.0f} of {row['days']:.0f} days, {row['unserved']:.2%}"
            print(f"{row['model']:28} over KRR's: {', '.join(ratios)}  ({counts} unserved)")


if __name__ == "__main__":
    main()
