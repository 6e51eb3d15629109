"""Storing the samples behind a file of readings, so that later ones can be merged with them.

Most steps have one sample, which is then the reading itself. For these, one row describes a run
of `length` readings: their `origin`, their `offset_us` in the step, and which of the columns that
gridding fills in were `absent`. All other samples are stored whole.
"""

import numpy as np
import polars as pl

from slackwater.warehouse.ingest.grid import name_wholes
from slackwater.warehouse.ingest.layers import ORIGIN, UNKNOWN_ORIGIN
from slackwater.warehouse.ingest.runs import repeated, run_starts, split, take
from slackwater.warehouse.ingest.samples import PEAKS, Ordered

_FILLED = (*PEAKS, *PEAKS.values(), "covered_s")
_RUN = ("length", "offset_us", "absent")
# The origin of a reading whose samples are stored whole.
_SEVERAL = -1
COLUMNS = (*_RUN, "origin", "part", "cpu_counter")


def pack(samples: Ordered, step_s: int) -> dict[int, pl.DataFrame]:
    """For each chunk, what its readings do not say of its samples."""
    frame = samples.frame
    if "part" in frame or "cpu_counter" in frame:
        return split(name_wholes(frame), samples.chunks)
    offsets = samples.offsets(step_s)
    first = samples.gaps > offsets
    whole = repeated(first)
    if "covered_s" in frame:
        whole |= frame["covered_s"].to_numpy() > step_s
    absent = np.zeros(len(frame), np.uint8)
    for bit, name in enumerate(_FILLED):
        if name not in frame:
            absent |= 1 << bit
        elif frame[name].has_nulls():
            absent |= frame[name].is_null().to_numpy().astype(np.uint8) << bit
    origin = frame["origin"].to_numpy()
    described = {"origin": origin, "offset_us": offsets, "absent": absent, "chunk": samples.chunks}
    if whole.any():
        described["origin"] = np.where(whole, _SEVERAL, origin)
        described = {name: values[first] for name, values in described.items()}
    starts = run_starts(*described.values())
    runs = pl.DataFrame({name: values[starts] for name, values in described.items()})
    runs = runs.with_columns(length=np.diff(starts, append=np.count_nonzero(first)))
    packed = split(runs.drop("chunk"), runs["chunk"].to_numpy())
    for chunk, rows in split(take(frame, np.flatnonzero(whole)), samples.chunks[whole]).items():
        packed[chunk] = pl.concat([packed[chunk].rechunk(), rows.rechunk()], how="diagonal")
    return packed


def origins_of(packed: pl.DataFrame) -> tuple[int, int]:
    """The lowest and the highest."""
    origins = packed["origin"].to_numpy()
    return int(origins[origins != _SEVERAL].min()), int(origins.max())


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
