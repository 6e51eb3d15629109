"""Coverage of tomorrow's forecasts of totals, from each of a fleet's last days.

Usage: python benchmarks/totals.py FLEET.parquet [--origins 14] [--step 5m] [--per hour]

The file holds readings or a job log. The two largest tenants are scored beside the fleet. Where
there are none, two are made up, and get 30% and 10% of the workloads at random.
"""

import argparse
from dataclasses import replace

import numpy as np
import polars as pl
from fleets import read_fleet

from slackwater.core.backtest.metrics.quantiles import pinball
from slackwater.core.backtest.splits import folds
from slackwater.core.fleet import Fleet
from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.core.trace import TraceInfo
from slackwater.core.units import DAY, parse_duration
from slackwater.features.stated import Stated
from slackwater.pipelines.steps._forecasting import HISTORY_S
from slackwater.predictors.forecast.fallback import fitted, forecast_with
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.target import Target
from slackwater.predictors.forecast.totals import forecast_totals, totals


def read_totals(path: str, step_s: int) -> Fleet:
    if "time" in pl.read_parquet_schema(path):
        fleet = read_fleet(path, step_s)
        fleet = fleet.window(fleet.steps - HISTORY_S // step_s, fleet.steps)
    else:
        fleet = Stated.of(WORKLOADS.conform(pl.read_parquet(path))).fleet(HISTORY_S)
    if fleet.attributes["tenant"].null_count() == len(fleet):
        tenants = np.random.default_rng(0).choice(["a", "b", ""], len(fleet), p=[0.3, 0.1, 0.6])
        tenant = pl.col("workload").replace_strict(fleet.names.tolist(), tenants.tolist())
        fleet = replace(fleet, changes=fleet.changes.with_columns(tenant=tenant))
    series = totals(fleet, "cpu")
    return series.take(np.sort(np.argsort(-np.nansum(series["cpu"], axis=1), kind="stable")[:3]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--origins", type=int, default=14)
    parser.add_argument("--step", type=parse_duration, default="5m")
    parser.add_argument("--per", default="hour")
    args = parser.parse_args()

    settings = ForecastSettings(per=args.per)
    target = Target.from_settings(settings, TraceInfo())
    above, known, ours, rule = [], 0, 0.0, 0.0
    for fold in folds(read_totals(args.path, args.step), DAY, args.origins):
        groups = forecast_totals(fold.past, "cpu", settings, target)
        values = np.concatenate([forecast.values for forecast in groups.values()])
        past = History.of(fold.past, "cpu", target)
        actual = History.of(fold.future, "cpu", target).periods
        by_hour = forecast_with(fitted("by-hour", past, 24), past, 24)
        above.append((actual[..., None] > values * (1 + 1e-6)).sum(axis=(0, 1)))
        known += np.count_nonzero(~np.isnan(actual))
        ours += np.nansum(pinball(actual, values, target.levels) / past.scale[:, None])
        rule += np.nansum(pinball(actual, by_hour, target.levels) / past.scale[:, None])
    shares = zip(target.names, np.sum(above, axis=0) / known, strict=True)
    passed = ", ".join(f"{name} {share:.1%}" for name, share in shares)
    print(f"{len(above)} days; above {passed}; loss / by-hour {ours / rule:.2f}")


if __name__ == "__main__":
    main()
