"""Forecasts of hourly CPU peaks beside the by-hour rule and Prophet, on days that none has seen.

Usage: python benchmarks/forecasts.py FLEET.parquet [--origins 3] [--horizon 24h] [--model auto]

Every model starts afresh at each origin, the default's own backtest included. Prophet runs on a
seeded sample of the workloads in one process, and its time is scaled up to all of them.
"""

import argparse
import time
from collections import Counter

import numpy as np
from fleets import read_fleet

from slackwater.core.backtest.metrics.quantiles import pinball
from slackwater.core.backtest.splits import Fold, folds
from slackwater.core.units import parse_duration
from slackwater.predictors.forecast.base import FORECASTERS
from slackwater.predictors.forecast.fallback import forecast_with
from slackwater.predictors.forecast.history import History
from slackwater.predictors.forecast.quantiles import LEVELS
from slackwater.predictors.forecast.run import forecast_fleet

PROPHET_SAMPLE = 30


def score(fold: Fold, model: str) -> Counter:
    past, actual = History.of(fold.past, "cpu"), History.of(fold.future, "cpu").hourly
    hours = actual.shape[1]

    def loss(forecast: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        return float(np.nansum(pinball(actual[rows], forecast, LEVELS) / past.scale[rows, None]))

    started = time.perf_counter()
    ours = forecast_fleet(fold.past, "cpu", hours, model).values
    our_s = time.perf_counter() - started

    sample = np.random.default_rng(past.hours).permutation(len(past))[:PROPHET_SAMPLE]
    prophet = FORECASTERS.get("prophet")()
    forecast_with(prophet, past.take(sample[:1]), hours)  # its import is not timed
    started = time.perf_counter()
    theirs = forecast_with(prophet, past.take(sample), hours)
    return Counter(
        prophet_s=(time.perf_counter() - started) * len(past) / len(sample),
        our_s=our_s,
        ours=loss(ours),
        rule=loss(forecast_with(FORECASTERS.get("by-hour")(), past, hours)),
        ours_on_sample=loss(ours[sample], sample),
        prophet=loss(theirs, sample),
        above_q95=int((actual > ours[..., 2] + 1e-6).sum()),
        above_q99=int((actual > ours[..., 3] + 1e-6).sum()),
        hours=int((~np.isnan(actual)).sum()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fleet")
    parser.add_argument("--origins", type=int, default=3)
    parser.add_argument("--horizon", type=parse_duration, default="24h")
    parser.add_argument("--model", default="auto")
    args = parser.parse_args()

    total: Counter = Counter()
    for fold in folds(read_fleet(args.fleet), args.horizon, args.origins):
        one = score(fold, args.model)
        print(f"{fold.origin:%Y-%m-%d %H:%M}  loss / by-hour {one['ours'] / one['rule']:.3f}")
        total += one
    print(
        f"loss / by-hour {total['ours'] / total['rule']:.3f}; "
        f"loss / Prophet {total['ours_on_sample'] / total['prophet']:.3f}; "
        f"above q95 {total['above_q95'] / total['hours']:.1%}; "
        f"above q99 {total['above_q99'] / total['hours']:.1%}; "
        f"time / Prophet {total['our_s'] / total['prophet_s']:.3f}"
    )


if __name__ == "__main__":
    main()
