"""Readings in memory: what features, forecasts and plans compute on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.resources import LIMITS, PEAKS, REQUESTS
from slackwater.core.segments import Segments
from slackwater.core.tables.inputs import READINGS
from slackwater.core.units import DAY, format_bytes

# Columns of `readings` that seldom change, and so are kept as a log rather than as arrays.
ATTRIBUTES = (
    *(*REQUESTS, *LIMITS, "tenant", "owner", "host", "autoscaled", "container_type"),
    *("init_cpu_request", "init_memory_request", "pool", "node_selector", "tolerations"),
)
CHANGES_SCHEMA = pl.Schema(
    {"workload": pl.String(), "time_s": pl.Int64()} | {n: READINGS.schema[n] for n in ATTRIBUTES}
)
TOO_NEW_S = 3 * DAY
COVERED = "covered_s"
# Whatever lays readings out as workloads x steps goes on to hold several such arrays of float32.
_BYTES_PER_CELL = 16


@dataclass(frozen=True, eq=False)
class Fleet:
    """Workloads' readings on one grid, whose step divides a day. It takes memory by the reading.

    `values` maps a column of `readings` to a flat float32 array, and `segments` says whose they
    are and when. `cover` is the share of its step for which each reading's workload was there, or
    None if that is always all of it. `fleet[column]` lays a column out as workloads x steps, so
    `take` the workloads that exist together first. Arrays are shared, so never write to one.

    `changes` has a row, in time order, for each moment at which one of a workload's `ATTRIBUTES`
    changed. The workloads in `stated` have no readings: a table gives their size, start and end.
    """

    names: np.ndarray
    start_s: int
    step_s: int
    steps: int
    segments: Segments
    values: Mapping[str, np.ndarray]
    changes: pl.DataFrame
    stated: np.ndarray
    cover: np.ndarray | None = None
    _arrays: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        series: Mapping[str, np.ndarray],
        *,
        start_s: int = 0,
        step_s: int = 300,
        names: np.ndarray | list[str] | None = None,
        **attributes: object,
    ) -> "Fleet":
        """From workloads x steps, with NaN in the gaps. An attribute is one value, or one each."""
        arrays = {name: np.asarray(values, np.float32) for name, values in series.items()}
        present = ~np.logical_and.reduce([np.isnan(values) for values in arrays.values()])
        flat = {name: values[present] for name, values in arrays.items()}
        count, steps = present.shape
        names = [f"w{row:05}" for row in range(count)] if names is None else list(names)
        given = {"workload": names, "time_s": start_s} | attributes
        log = {
            name: np.broadcast_to(np.asarray(given.get(name)), count).tolist()
            for name in CHANGES_SCHEMA
        }
        changes = pl.DataFrame(log, CHANGES_SCHEMA, strict=False).fill_nan(None)
        rows, columns = np.nonzero(present)
        segments, stated = Segments.of_cells(rows, columns), np.zeros(count, bool)
        grid = (start_s, step_s, steps)
        return cls(np.array(names, object), *grid, segments, _with_peaks(flat), changes, stated)

    def __len__(self) -> int:
        return len(self.names)

    def __contains__(self, column: str) -> bool:
        return column in self.values

    def __getitem__(self, column: str) -> np.ndarray:
        """Workloads x steps, with NaN in the gaps."""
        flat = self.values[column]
        column = next(name for name, values in self.values.items() if values is flat)
        if column not in self._arrays:
            _require_room(len(self), self.steps)
            array = np.full((len(self), self.steps), np.nan, np.float32)
            for rows, steps, offsets in self.segments.pieces():
                array[rows, steps] = flat[offsets]
            self._arrays[column] = array
        return self._arrays[column]

    @property
    def steps_per_day(self) -> int:
        return DAY // self.step_s

    @property
    def end_s(self) -> int:
        """The end of the last step, in epoch seconds."""
        return self.start_s + self.steps * self.step_s

    def time(self, step: int) -> datetime:
        return datetime.fromtimestamp(self.start_s + step * self.step_s, UTC)

    def window(self, first: int, stop: int) -> "Fleet":
        """Steps from `first` up to `stop`, knowing nothing of what came later."""
        first, stop = max(first, 0), min(stop, self.steps)
        segments = self.segments.clipped(first, stop)
        return replace(
            self,
            start_s=self.start_s + first * self.step_s,
            steps=max(stop - first, 0),
            segments=replace(segments, start=segments.start - first),
            changes=self.changes.filter(pl.col("time_s") < self.start_s + stop * self.step_s),
        )

    def take(self, rows: np.ndarray | slice) -> "Fleet":
        """Some workloads, by a mask, row numbers or a slice."""
        rows = np.arange(len(self))[rows]
        return replace(
            self,
            names=self.names[rows],
            segments=self.segments.of_rows(rows),
            changes=self.changes.filter(pl.col("workload").is_in(self.names[rows].tolist())),
            stated=self.stated[rows],
        )

    def with_tenants(self, workloads: pl.DataFrame) -> "Fleet":
        """Where readings name no tenant, the one in these rows of the workloads table holds."""
        given = workloads.select("workload", "tenant", time_s=pl.lit(self.start_s, pl.Int64))
        return replace(self, changes=pl.concat([given, self.changes], how="diagonal"))

    def only(self, *columns: str) -> "Fleet":
        return replace(self, values={name: self.values[name] for name in columns})

    def among(self, names: Iterable[str]) -> np.ndarray:
        """Mask of the named workloads. `np.isin` would compare every pair of names."""
        wanted = set(names)
        return np.array([name in wanted for name in self.names], bool)

    def steps_read(self) -> np.ndarray:
        """How many steps each workload has a reading for."""
        return np.bincount(self.segments.row, self.segments.length, len(self)).astype(int)

    def spans(self) -> tuple[np.ndarray, np.ndarray]:
        """Each workload's first step, and the step after its last; `steps` and 0 if it has none."""
        first, stop = np.full(len(self), self.steps), np.zeros(len(self), int)
        np.minimum.at(first, self.segments.row, self.segments.start)
        np.maximum.at(stop, self.segments.row, self.segments.stop)
        return first, stop

    def age_s(self) -> np.ndarray:
        """Time from each workload's first reading to the end; 0 if it has none."""
        return (self.steps - self.spans()[0]) * self.step_s

    def too_new(self) -> np.ndarray:
        """Mask of the workloads whose history is too short to learn from."""
        return self.age_s() < TOO_NEW_S

    @cached_property
    def attributes(self) -> pl.DataFrame:
        """A row for each workload, in order, with the last known value of each attribute."""
        latest = self.changes.group_by("workload").agg(pl.col(ATTRIBUTES).drop_nulls().last())
        names = pl.DataFrame({"workload": self.names.tolist()}, {"workload": pl.String})
        return names.join(latest, on="workload", how="left", maintain_order="left")

    def request(self, resource: str) -> np.ndarray:
        """Each workload's last known request; NaN where it has none."""
        return self.attributes[f"{resource}_request"].to_numpy()

    def by_step(self, attribute: str) -> np.ndarray:
        """Workloads x steps: the last known value of a request or limit at each step."""
        log = self.changes.select("workload", "time_s", attribute).drop_nulls()
        row_of = {name: row for row, name in enumerate(self.names)}
        rows = np.array([row_of[name] for name in log["workload"]], int)
        steps = np.maximum((log["time_s"].to_numpy() - self.start_s) // self.step_s, 0)
        newest = np.zeros((len(self), self.steps), np.int32)
        np.maximum.at(newest, (rows, steps), np.arange(1, len(log) + 1, dtype=np.int32))
        values = np.concatenate([[np.nan], log[attribute].to_numpy()]).astype(np.float32)
        return values[np.maximum.accumulate(newest, axis=1)]


def workload_runs(frame: pl.DataFrame) -> tuple[pl.Series, np.ndarray]:
    """The name and the length of each stretch of rows that has one workload."""
    runs = frame["workload"].rle().struct.unnest()
    return runs["value"], runs["len"].to_numpy()


def _changes_in(readings: pl.DataFrame, lengths: np.ndarray) -> pl.DataFrame:
    """The log of attribute changes in readings that hold so many rows of each workload in turn."""
    watched = [name for name in ATTRIBUTES if name in readings]
    changed = np.zeros(len(readings), bool)
    changed[np.cumsum(lengths) - lengths] = True
    for column in readings.select(watched):
        changed[1:] |= column[1:].ne_missing(column[:-1]).to_numpy()
    log = readings.select("workload", "time", *watched).filter(changed)
    return log.select(
        pl.col("workload").cast(pl.String), *watched, time_s=pl.col("time").dt.epoch("s")
    )


def fleet_from_readings(
    parts: Iterable[pl.DataFrame], names: Sequence[str], start_s: int, end_s: int, step_s: int
) -> Fleet:
    """Gather gridded readings of the named workloads, one part at a time.

    Each part is sorted by workload and time, and may hold other workloads too. Every column that
    is not an attribute gives values. Readings before `start_s` add only to the log of changes.
    """
    count, stored = (end_s - start_s) // step_s, 0
    columns: dict[str, dict[int, np.ndarray]] = {}
    segments = [Segments.of_cells(np.zeros(0, int), np.zeros(0, int))]
    changes = [pl.DataFrame(schema=CHANGES_SCHEMA)]
    row_of = {name: row for row, name in enumerate(names)}
    for part in parts:
        workloads, lengths = workload_runs(part)
        rows = np.array([row_of.get(name, -1) for name in workloads.to_list()], np.intp)
        if (rows < 0).any():
            part = part.filter(np.repeat(rows >= 0, lengths))
            rows, lengths = rows[rows >= 0], lengths[rows >= 0]
        if part.is_empty():
            continue
        changes.append(_changes_in(part, lengths))
        steps = (part["time"].dt.epoch("us").to_numpy() - start_s * 10**6) // (step_s * 10**6)
        segments.append(Segments.of_cells(np.repeat(rows, lengths), steps, stored))
        for name in set(part.columns) - {"workload", "time", *ATTRIBUTES}:
            columns.setdefault(name, {})[stored] = part[name].cast(pl.Float32).to_numpy()
        stored += len(part)
    values = {name: _end_to_end(columns.pop(name), stored) for name in sorted(columns)}
    covered_s = values.pop(COVERED, None)
    read = Segments.joined(*segments).clipped(0, count)
    log = pl.concat(changes, how="diagonal_relaxed").filter(pl.col("time_s") < end_s)
    return Fleet(
        np.array(names, object),
        start_s,
        step_s,
        count,
        read,
        _with_peaks(values),
        log.sort("time_s", maintain_order=True),
        stated=np.zeros(len(names), bool),
        cover=None if covered_s is None else _cover(covered_s / step_s, read),
    )


def _cover(shares: np.ndarray, segments: Segments) -> np.ndarray:
    """The trace's own start and end cut a step short for every workload, which is no dip in demand.

    That shows in those that were there for all of the step beside it.
    """
    shares, long = np.fmin(shares, 1), segments[segments.length > 1]
    first = long.offset[long.start == segments.start.min(initial=np.iinfo(np.int64).max)]
    last = long.last_offset[long.stop == segments.stop.max(initial=0)]
    for edge, beside in ((first, first + 1), (last, last - 1)):
        edge = edge[shares[beside] == 1]
        shares[edge] /= max(shares[edge].max(initial=0), np.float32(1e-9))
    return shares


def _end_to_end(pieces: dict[int, np.ndarray], length: int) -> np.ndarray:
    """One array from pieces by their offsets, each let go of once it is copied."""
    whole, filled = np.empty(length, np.float32), 0
    for offset in list(pieces):
        piece = pieces.pop(offset)
        whole[filled:offset], filled = np.nan, offset + len(piece)
        whole[offset:filled] = piece
    whole[filled:] = np.nan
    return whole


def _with_peaks(values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """With one sample a step, the mean is also the peak, and one copy serves as both."""
    for resource in PEAKS.keys() & values.keys():
        peaks = values.get(PEAKS[resource])
        if peaks is None or np.array_equal(peaks.view(np.int32), values[resource].view(np.int32)):
            values[PEAKS[resource]] = values[resource]
    return values


def _require_room(workloads: int, steps: int) -> None:
    import psutil

    needed, memory = workloads * steps * _BYTES_PER_CELL, psutil.virtual_memory().total
    if needed > memory:
        raise InputError(
            f"{workloads:,} workloads over {steps:,} steps need {format_bytes(needed)} of memory "
            f"or more, and this machine has {format_bytes(memory)}; ingest them with a longer "
            "--step, or as several traces"
        )
