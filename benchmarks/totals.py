"""Coverage of tomorrow's forecasts of totals, from each of a fleet's last days.

Usage: python benchmarks/totals.py FLEET.parquet [--origins 14]

The tenants are made up: two of them get 30% and 10% of the workloads, at random.
"""

import argparse

import numpy as np
from fleets import read_fleet

from slackwater.core.backtest.metrics.quantiles import pinball
from slackwater.core.backtest.splits import folds
from slackwater.core.fleet import Fleet
from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.units import DAY
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.quantiles import LEVELS, QUANTILES
from slackwater.predictors.forecast.totals import forecast_totals, totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--origins", type=int, default=14)
    args = parser.parse_args()

    read = read_fleet(args.path)
    tenants = np.random.default_rng(0).choice(["a", "b", ""], len(read), p=[0.3, 0.1, 0.6])
    fleet = Fleet.of({"cpu": read["cpu"]}, start_s=read.start_s, tenant=tenants)
    above, losses = [], []
    for fold in folds(totals(fleet, "cpu"), DAY, args.origins):
        groups = forecast_totals(fleet.window(0, fold.past.steps), "cpu", ForecastSettings())
        values = np.concatenate([forecast.values for forecast in groups.values()])
        actual, scale = History.of(fold.future, "cpu").hourly, History.of(fold.past, "cpu").scale
        above.append(actual[..., None] > values)
        losses.append(pinball(actual, values, LEVELS) / scale[:, None])
    for name, share in zip(QUANTILES, np.mean(above, axis=(0, 1, 2)), strict=True):
        print(f"Hours above {name}: {share:.1%}")
    print(f"Loss: {np.nanmean(losses):.4f}")


if __name__ == "__main__":
    main()
