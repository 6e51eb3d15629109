"""CPU time of periods and fits, against a loop of MSTL on the same series' hourly means.

Usage: python benchmarks/periods_speed.py FLEET.parquet
"""

import sys
import time

import numpy as np
import pandas as pd
from fleets import read_fleet
from statsmodels.tsa.seasonal import MSTL
from threadpoolctl import threadpool_limits

from slackwater.features.periods.folding import hourly
from slackwater.features.periods.tables import periods_and_shapes, summary

SAMPLE = 40


def ours(fleet):
    return periods_and_shapes(fleet, "cpu")[1]


def mstl_seconds(fleet):
    """The loop's time, scaled up from a sample of the series that are long enough for it."""
    hours, _ = hourly(fleet["cpu"], fleet.step_s)
    series = [
        pd.Series(row, dtype=float).interpolate(limit_area="inside").dropna() for row in hours
    ]
    series = [one.to_numpy() for one in series if len(one) > 2 * 168]
    sample = np.random.default_rng(0).permutation(len(series))[:SAMPLE]
    began = time.process_time()
    for row in sample:
        MSTL(series[row], periods=(24, 168)).fit()
    return (time.process_time() - began) / len(sample) * len(series)


if __name__ == "__main__":
    threadpool_limits(1)
    fleet = read_fleet(sys.argv[1])
    fleet = fleet.only("cpu", "cpu_max")
    ours(fleet.take(slice(0, 60)))  # neither side pays for imports or compilation
    began = time.process_time()
    shapes = ours(fleet)
    seconds, rival = time.process_time() - began, mstl_seconds(fleet)
    print(summary(shapes), dict(shapes["shape"].value_counts().iter_rows()))
    print(f"{len(fleet)} series: {seconds:.1f} s, MSTL {rival:.0f} s, {rival / seconds:.0f} times")
