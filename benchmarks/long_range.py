"""Forecast weekly peaks half a year ahead at past origins, beside Prophet and a straight line.

Usage: python benchmarks/long_range.py READINGS.parquet

The readings are hourly, with workload, time, cpu and tenant, and cover over 18 months. A series is
scored at an origin if it is in use and half a year old. Our time includes the rollups and the
backtest, whereas Prophet is handed the weekly peaks.
"""

import argparse
import logging
import tempfile
import time
from collections import Counter
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
from prophet import Prophet

import slackwater
from slackwater.core.backtest.metrics.quantiles import pinball
from slackwater.predictors.long_range.backtest import straight_line

LEVELS, WEEKS = np.array([0.1, 0.5, 0.9]), 26


def by_prophet(peaks: np.ndarray) -> np.ndarray:
    weeks = pd.DataFrame({"ds": pd.date_range("2020-01-06", periods=len(peaks) + WEEKS, freq="7D")})
    fitted = Prophet().fit(weeks[: len(peaks)].assign(y=peaks))
    return (
        fitted.predict(weeks[len(peaks) :])[["yhat_lower", "yhat", "yhat_upper"]].to_numpy().clip(0)
    )


def by_slackwater(past: pl.DataFrame, by: str) -> tuple[pl.DataFrame, float]:
    with tempfile.TemporaryDirectory() as home:
        slackwater.ingest(past, home=home, trace="past")
        began = time.perf_counter()
        made = slackwater.forecast(
            f"{WEEKS}w", per="week", quantiles="0.1,0.5,0.9", by=by, home=home
        )
        return made, time.perf_counter() - began


def compare(readings: pl.DataFrame, by: str) -> dict[str, object]:
    first, sums = readings["time"].min(), Counter()
    totals = readings.group_by(by, "time").agg(pl.sum("cpu"))
    totals = totals.with_columns(week=(pl.col("time") - first).dt.total_days() // 7)
    table = totals.sort("week").pivot(by, index="week", values="cpu", aggregate_function="max")
    for origin in range(2 * WEEKS, len(table) - WEEKS, WEEKS // 2):
        seen = readings.filter(pl.col("time") < first + timedelta(weeks=origin))
        ours, seconds = by_slackwater(seen, by)
        sums["our seconds"] += seconds
        for column in table.drop("week").fill_null(0):
            past = np.trim_zeros(column[:origin].to_numpy(), "f")
            if len(past) < WEEKS or not past[-1]:
                continue
            actual, began = column[origin : origin + WEEKS].to_numpy(), time.perf_counter()
            answers = {"Prophet": by_prophet(past)}
            sums["Prophet's seconds"] += time.perf_counter() - began
            answers["line"] = straight_line(past[None, :, None], WEEKS, LEVELS)[0, :, 0]
            answers["ours"] = ours.filter(pl.col(by) == column.name)["q10", "q50", "q90"].to_numpy()
            sums.update({name: pinball(actual, q, LEVELS).sum() for name, q in answers.items()})
            sums.update(weeks=WEEKS, above=np.sum(actual > answers["ours"][:, -1]))
    return {
        "by": by,
        **{f"loss / {rival}": sums["ours"] / sums[rival] for rival in ("Prophet", "line")},
        "% above q90": 100 * sums["above"] / sums["weeks"],
        "time / Prophet": sums["our seconds"] / sums["Prophet's seconds"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readings")
    readings = pl.read_parquet(parser.parse_args().readings)
    logging.disable(logging.INFO)
    with pl.Config(float_precision=2):
        print(pl.DataFrame([compare(readings, by) for by in ("tenant", "workload")]))


if __name__ == "__main__":
    main()
