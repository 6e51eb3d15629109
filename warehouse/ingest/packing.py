"""Storing the samples behind a file of readings, so that later ones can be merged with them.

Most steps have one sample, which is then the reading itself. For these, one row describes a run
of `length` readings: their `origin`, their `offset_us` in the step, and which of the columns that
gridding fills in were `absent`. All other samples are stored whole.
"""

import numpy as np
import polars as pl

from slackwater.warehouse.ingest.grid import begin_steps
from slackwater.warehouse.ingest.layers import ORIGIN, UNKNOWN_ORIGIN
from slackwater.warehouse.ingest.runs import repeated
from slackwater.warehouse.ingest.samples import PEAKS, US, gaps_us, microseconds

_FILLED = (*PEAKS, *PEAKS.values(), "covered_s")
_RUN = ("length", "offset_us", "absent")
# The origin of a reading whose samples are stored whole.
_SEVERAL = -1
COLUMNS = (*_RUN, "origin", "part", "cpu_counter")


def pack(samples: pl.DataFrame, step_s: int) -> pl.DataFrame:
    """What the readings of these ordered samples do not say."""
    if "part" in samples or "cpu_counter" in samples:
        return samples
    times = microseconds(samples)
    first = begin_steps(times, gaps_us(samples), step_s)
    whole = repeated(first)
    absent = np.zeros(len(samples), np.uint8)
    for bit, name in enumerate(_FILLED):
        if name not in samples:
            absent |= 1 << bit
        elif samples[name].has_nulls():
            absent |= samples[name].is_null().to_numpy().astype(np.uint8) << bit
    if "covered_s" in samples:
        whole |= samples["covered_s"].to_numpy() > step_s
    described = {
        "origin": np.where(whole, _SEVERAL, samples["origin"].to_numpy())[first],
        "offset_us": (times % (step_s * US))[first],
        "absent": absent[first],
    }
    changed = np.any([values[1:] != values[:-1] for values in described.values()], axis=0)
    starts = np.flatnonzero(np.append(True, changed))
    runs = pl.DataFrame({name: values[starts] for name, values in described.items()})
    runs = runs.with_columns(length=np.diff(starts, append=first.sum()))
    return pl.concat([runs, samples.filter(whole)], how="diagonal") if whole.any() else runs


def unpack(packed: pl.DataFrame | None, readings: pl.DataFrame, step_s: int) -> pl.DataFrame:
    """The samples again, each moment's from the oldest to the newest."""
    if packed is None:
        return readings.with_columns(origin=pl.lit(UNKNOWN_ORIGIN, ORIGIN), covered_s=float(step_s))
    if "length" not in packed:
        return packed
    runs = packed.drop_nulls("length")
    origin, offset_us, absent = (
        np.repeat(runs[name].to_numpy(), runs["length"].to_numpy())
        for name in ("origin", "offset_us", "absent")
    )
    covered = pl.col("covered_s") if "covered_s" in readings else pl.lit(None, pl.Float64)
    alone = readings.with_columns(
        pl.col("time") + pl.Series(offset_us).cast(pl.Duration("us")),
        covered_s=covered.fill_null(step_s),
        origin=origin,
    )
    for bit, name in enumerate(_FILLED):
        if (lacking := absent & (1 << bit) > 0).all():
            alone = alone.drop(name, strict=False)
        elif lacking.any() and name in alone:
            alone = alone.with_columns(pl.when(pl.Series(~lacking)).then(pl.col(name)))
    if len(runs) == len(packed):
        return alone
    whole = packed.slice(len(runs)).drop(_RUN)
    return pl.concat([alone.filter(origin != _SEVERAL), whole], how="diagonal")
