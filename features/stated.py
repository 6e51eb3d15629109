"""Workloads that have no readings, but whose size, start and end a table states."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slackwater.core.fleet import CHANGES_SCHEMA, Fleet, fleet_from_readings
from slackwater.core.segments import Segments
from slackwater.core.times import seconds
from slackwater.core.units import DAY, HOUR

STEP_S = 300
SIZES = ("cpu_mean", "cpu_request", "memory_request", "gpu_request")
# A last event has a wrong time if it comes this many times later than any other did.
_STRAY_GAPS, _MIN_EVENTS = 10, 20


@dataclass(frozen=True)
class Stated:
    """The rows that can be counted, and how many could not."""

    rows: pl.DataFrame
    never_ran: int
    unsized: int

    @classmethod
    def of(cls, workloads: pl.DataFrame) -> "Stated":
        """From the `workloads` table. If no row has a start, all began when they were submitted."""
        listed = workloads.filter(pl.col("last_reading").is_null())
        ran = that_ran(listed)
        sized = ran.filter(pl.any_horizontal(pl.col(SIZES).is_not_null()))
        return cls(sized, len(listed) - len(ran), len(ran) - len(sized))

    def fleet(self, history_s: int) -> Fleet:
        """These workloads alone, up to the moment at which the table was written."""
        end_s = (_written_s(self.rows) // STEP_S + 2) * STEP_S
        first_s = self.rows.select(seconds("started").min()).item()
        start_s = int(max(min(first_s, end_s - STEP_S), end_s - history_s)) // HOUR * HOUR
        return self.added_to(fleet_from_readings([], [], start_s, end_s, STEP_S))

    def added_to(self, fleet: Fleet) -> Fleet:
        """The fleet and those that ran in its time, each using its `cpu_mean` or its request."""
        begin, end = ((seconds(c) - fleet.start_s) / fleet.step_s for c in ("started", "ended"))
        rows = self.rows.with_columns(
            begin=begin.clip(0), end=end.fill_null(fleet.steps).clip(upper_bound=fleet.steps)
        ).filter(pl.col("end") > pl.col("begin"))
        if rows.is_empty():
            return fleet
        stored = len(next(iter(fleet.values.values()), ()))
        segments, cover = _segments(rows["begin"].to_numpy(), rows["end"].to_numpy())
        segments = replace(segments, row=segments.row + len(fleet), offset=segments.offset + stored)
        cpu = rows.select(pl.coalesce("cpu_mean", "cpu_request")).to_series().to_numpy()
        use = np.tile(cpu.astype(np.float32), len(cover) // len(rows))
        values = {
            name: np.r_[
                fleet.values.get(name, np.full(stored, np.nan, np.float32)),
                use if name.startswith("cpu") else np.full_like(use, np.nan),
            ]
            for name in [*fleet.values] + ["cpu", "cpu_max"] * ("cpu_max" not in fleet)
        }
        changes = rows.select(
            *(name for name in CHANGES_SCHEMA if name in rows),
            time_s=fleet.start_s + pl.col("begin").cast(pl.Int64) * fleet.step_s,
        )
        return replace(
            fleet,
            names=np.r_[fleet.names, np.array(rows["workload"].to_list(), object)],
            segments=Segments.joined(fleet.segments, segments),
            values=values,
            changes=pl.concat([fleet.changes, changes], how="diagonal").sort(
                "time_s", maintain_order=True
            ),
            stated=np.r_[fleet.stated, np.ones(len(rows), bool)],
            cover=np.r_[np.ones(stored, np.float32) if fleet.cover is None else fleet.cover, cover],
        )


def that_ran(workloads: pl.DataFrame) -> pl.DataFrame:
    """The jobs that have a run time. If no row has a start, all began when they were submitted."""
    if workloads["started"].null_count() == len(workloads):
        return workloads.with_columns(started=pl.max_horizontal("submitted", "eligible"))
    return workloads.drop_nulls("started")


def _written_s(rows: pl.DataFrame) -> int:
    """The last moment of which the table tells everything.

    A log in which every job has ended was cut by the time of submission, and what follows the
    last of those shows the cluster draining only because later jobs are missing.
    """
    complete = rows["ended"].null_count() == 0
    columns = ["submitted"] if complete else ["submitted", "started", "ended"]
    events = np.unique(pl.concat(rows[name].drop_nulls() for name in columns).dt.epoch("s"))
    if complete and len(events) < _MIN_EVENTS:  # no stream of arrivals, so nothing is missing
        return int(rows.select(seconds("ended").max()).item())
    gaps = np.diff(events)
    if len(events) >= _MIN_EVENTS and gaps[-1] > max(_STRAY_GAPS * gaps[:-1].max(), DAY):
        return int(events[-2])
    return int(events[-1])


def _segments(begin: np.ndarray, end: np.ndarray) -> tuple[Segments, np.ndarray]:
    """For runs between these moments, in steps: a first part of a step, whole steps, a last part.

    The second result is the share of its steps that each of those covers.
    """
    first, last = np.ceil(begin), np.maximum(np.floor(end), np.ceil(begin))
    start, stop = np.r_[np.floor(begin), first, last], np.r_[first, last, np.ceil(end)]
    cover = np.r_[np.minimum(first, end) - begin, np.ones(len(end)), end - last]
    rows = np.tile(np.arange(len(end)), 3)
    held = Segments.holding(rows, start.astype(int), stop.astype(int), np.arange(len(rows)))
    return held, cover.astype(np.float32)
