"""Load a Parquet file of gridded readings for a benchmark, without a home."""

from pathlib import Path

import polars as pl

from slackwater.bundle.as_of import TraceInputs
from slackwater.core.fleet import Fleet, fleet_from_readings
from slackwater.core.units import HOUR
from slackwater.pipelines.fitting import FittedBundle


def read_fleet(path: Path | str, step_s: int = 300) -> Fleet:
    readings = pl.read_parquet(path).cast({"workload": pl.String}).sort("workload", "time")
    seconds = readings["time"].dt.epoch("s")
    names = readings["workload"].unique(maintain_order=True).to_list()
    start_s, end_s = seconds.min() // HOUR * HOUR, seconds.max() + step_s
    return fleet_from_readings([readings], names, start_s, end_s, step_s)


def bundle_of(fleet: Fleet) -> FittedBundle:
    return FittedBundle(TraceInputs(fleet=fleet))
