"""Print the seconds that another tool takes on an input of speed.py, imports aside.

Usage: python benchmarks/speed_peers.py PEER FOLDER SIZE
"""

import logging
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import polars as pl

# Peers that fit each workload apart run on a sample, and their time is scaled to the fleet.
SAMPLE = 25


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def each_series(fit: Callable[[pd.DataFrame], object], folder: Path, size: int) -> float:
    table = pl.read_parquet(folder / "0.parquet", columns=["workload", "time", "cpu"])
    names = table["workload"].unique().sort().sample(SAMPLE, seed=0).to_list()
    hour = pl.col("time").dt.truncate("1h").dt.replace_time_zone(None)
    hourly = table.filter(pl.col("workload").is_in(names)).group_by("workload", ds=hour)
    peaks = hourly.agg(y=pl.max("cpu")).sort("ds")
    series = [rows.select("ds", "y").to_pandas() for _, rows in peaks.group_by("workload")]
    return timed(lambda: [fit(one) for one in series]) * size / SAMPLE


def prophet(folder: Path, size: int) -> float:
    """Tomorrow's CPU, once for each workload."""
    from prophet import Prophet

    def fit(series: pd.DataFrame) -> object:
        return Prophet().fit(series).predict(series[["ds"]].tail(24) + pd.Timedelta("1D"))

    logging.disable()
    return each_series(fit, folder, size)


def mstl(folder: Path, size: int) -> float:
    """The daily and weekly cycle of each workload's CPU."""
    from statsmodels.tsa.seasonal import MSTL

    def fit(series: pd.DataFrame) -> object:
        return len(series) > 336 and MSTL(series["y"].to_numpy(), periods=(24, 168)).fit()

    return each_series(fit, folder, size)


def pandas_grid(folder: Path, _: int) -> float:
    """Each step's mean and maximum, written to Parquet."""

    def grid(file: Path, out: Path) -> None:
        table = pd.read_parquet(file)
        steps = table.drop(columns="time").groupby(["workload", table["time"].dt.floor("5min")])
        peaks = steps[["cpu", "memory"]].max().add_suffix("_max")
        pd.concat([steps.mean(), peaks], axis=1).to_parquet(out)

    with TemporaryDirectory() as scratch:
        return sum(timed(partial(grid, f, Path(scratch, f.name))) for f in folder.iterdir())


def pandas_krr(folder: Path, _: int) -> float:
    """KRR's rule alone, without a backtest."""

    def advise(file: Path) -> object:
        table = pd.read_parquet(file, columns=["workload", "time", "cpu", "memory"])
        recent = table[table["time"] > table["time"].max() - pd.Timedelta("14D")]
        workloads = recent.groupby("workload")
        return workloads["cpu"].quantile(0.95), workloads["memory"].max() * 1.15

    return sum(timed(partial(advise, file)) for file in folder.iterdir())


def pandas_csv(folder: Path, _: int) -> float:
    """Bitbrains' files as one Parquet file, neither checked nor gridded."""

    def copy(out: Path) -> None:
        files = sorted(folder.iterdir())
        pd.concat(pd.read_csv(f, sep=";").assign(workload=f.stem) for f in files).to_parquet(out)

    with TemporaryDirectory() as scratch:
        return timed(partial(copy, Path(scratch, "all.parquet")))


def svd(folder: Path, _: int) -> float:
    """surprise's SVD, tuned by cross-validation."""
    import surprise  # noqa: F401

    from slackwater import complete

    return timed(partial(complete, folder, model="svd"))


if __name__ == "__main__":
    print(globals()[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3])))
