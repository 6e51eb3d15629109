"""Rightsizing against KRR and VPA on unseen weeks.

    python benchmarks/rightsizing.py FLEET.parquet [--history 91] [--every 1]

From day 7 on, each day that has a week after it is an origin. The advice is what `rightsize` would
have given then, safety rules included, with its method chosen by a backtest on the days before.
KRR is also scaled to reserve the same total as that advice.
"""

import argparse

import numpy as np
import polars as pl
from fleets import read_fleet

from slackwater.core.backtest.splits import split
from slackwater.core.settings.rightsize import RightsizeSettings
from slackwater.predictors.rightsizing import baselines
from slackwater.predictors.rightsizing.advice import SizingContext, advise_fleet
from slackwater.predictors.rightsizing.backtest import backtest, winner
from slackwater.predictors.rightsizing.usage import FleetUsage


def score(fleet, resource, day, history):
    per_day = fleet.steps_per_day
    seen = fleet.window((day - history) * per_day, fleet.steps)
    fold = split(seen, min(day, history) * per_day, 7 * per_day)
    past, future = FleetUsage(fold.past, resource), FleetUsage(fold.future, resource)
    method = winner(backtest(past), resource)
    advice = advise_fleet(past, method, SizingContext(RightsizeSettings()))
    advised = dict(advice["workload", "request"].rows())
    ours = np.array([advised.get(name) for name in past.fleet.names], float)
    sized = past.known[past.unit] & ~np.isnan(ours)
    ours, krr = ours[sized], baselines.krr(past)[past.unit][sized]
    sizes = {"slackwater": ours, "krr": krr, "krr, same total": krr * ours.sum() / krr.sum()}
    sizes["vpa"] = baselines.vpa(past)[past.unit][sized]
    load = np.nan_to_num((future.days if resource == "memory" else future.values)[sized])
    mean = np.nanmean(past.values[sized], axis=1, dtype=float)
    for model, size in sizes.items():
        excess = np.maximum(load - size[:, None].astype(np.float32), 0)
        yield {
            "day": day,
            "method": method,
            "model": model,
            "reserved": size.sum(),
            "above": np.count_nonzero(excess) if resource == "memory" else excess.sum(dtype=float),
            "excess": excess.sum(dtype=float),
            "under_mean": np.count_nonzero(size < mean * (1 - 1e-6)),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fleet")
    parser.add_argument("--history", type=int, default=91, help="days that Slackwater is shown")
    parser.add_argument("--every", type=int, default=1, help="days between origins")
    arguments = parser.parse_args()
    fleet = read_fleet(arguments.fleet)
    days = range(7, fleet.steps // fleet.steps_per_day - 6, arguments.every)
    for resource in (name for name in ("cpu", "memory") if name in fleet):
        rows = pl.DataFrame(
            r for day in days for r in score(fleet, resource, day, arguments.history)
        )
        krr, ours = rows.filter(model="krr"), rows.filter(model="slackwater")
        print(f"\n{resource}, {len(days)} origins; chosen: {' '.join(ours['method'])}")
        for (model,), own in rows.group_by("model", maintain_order=True):
            ratios = (
                f"{k} {own[k].sum() / krr[k].sum():.3f}" for k in ("reserved", "above", "excess")
            )
            each = own["above"] / krr["above"]
            print(
                f"{model:16} over KRR's: {', '.join(ratios)}; above by origin {each.min():.2f} to "
                f"{each.max():.2f}; under their mean: {own['under_mean'].sum()}"
            )


if __name__ == "__main__":
    main()
