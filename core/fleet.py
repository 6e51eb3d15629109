"""Readings as arrays: what features, forecasts and plans compute on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import polars as pl

from slackwater.core.tables.inputs import READINGS
from slackwater.core.units import DAY, HOUR

# Columns of `readings` that seldom change, and so are kept as a log rather than as arrays.
ATTRIBUTES = (
    "cpu_request",
    "memory_request",
    "cpu_limit",
    "memory_limit",
    "tenant",
    "owner",
    "host",
    "autoscaled",
)
CHANGES_SCHEMA = pl.Schema(
    {"workload": pl.String(), "time_s": pl.Int64()} | {n: READINGS.schema[n] for n in ATTRIBUTES}
)
TOO_NEW_S = 3 * DAY


def alive_window_s(step_s: int) -> int:
    """A workload is alive if it has a reading this close to the end."""
    return max(HOUR, 2 * step_s)


@dataclass(frozen=True, eq=False)
class Fleet:
    """Workloads' readings on one grid, whose step divides a day.

    `series` maps a column of `readings` to a float32 array, workloads x steps, with NaN in the
    gaps. Arrays may be shared, so never write to one. `changes` has a row, in time order, for
    each moment at which one of a workload's `ATTRIBUTES` changed.
    """

    names: np.ndarray
    start_s: int
    step_s: int
    series: Mapping[str, np.ndarray]
    changes: pl.DataFrame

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
        """A fleet from arrays. Each attribute is one value, or one for each workload."""
        arrays = {name: np.asarray(values, np.float32) for name, values in series.items()}
        for resource in {"cpu", "memory"} & set(arrays):
            arrays.setdefault(f"{resource}_max", arrays[resource])
        count = len(next(iter(arrays.values())))
        names = [f"w{row:05}" for row in range(count)] if names is None else list(names)
        given = {"workload": names, "time_s": start_s} | attributes
        log = {
            name: np.broadcast_to(np.asarray(given.get(name)), count).tolist()
            for name in CHANGES_SCHEMA
        }
        changes = pl.DataFrame(log, CHANGES_SCHEMA, strict=False).fill_nan(None)
        return cls(np.array(names, object), start_s, step_s, arrays, changes)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, column: str) -> np.ndarray:
        return self.series[column]

    @property
    def steps(self) -> int:
        return next(iter(self.series.values())).shape[1]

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
        return replace(
            self,
            start_s=self.start_s + first * self.step_s,
            series={name: values[:, first:stop] for name, values in self.series.items()},
            changes=self.changes.filter(pl.col("time_s") < self.start_s + stop * self.step_s),
        )

    def take(self, rows: np.ndarray | slice) -> "Fleet":
        """Some workloads, by a mask, row numbers or a slice."""
        names = self.names[rows]
        copies = {id(values): values for values in self.series.values()}
        copies = {key: values[rows] for key, values in copies.items()}
        return replace(
            self,
            names=names,
            series={name: copies[id(values)] for name, values in self.series.items()},
            changes=self.changes.filter(pl.col("workload").is_in(names.tolist())),
        )

    def among(self, names: Iterable[str]) -> np.ndarray:
        """Mask of the named workloads. `np.isin` would compare every pair of names."""
        wanted = set(names)
        return np.array([name in wanted for name in self.names], bool)

    def present(self) -> np.ndarray:
        """Workloads x steps: where there is a reading."""
        found = np.zeros((len(self), self.steps), bool)
        for values in self.series.values():
            found |= ~np.isnan(values)
        return found

    def alive(self) -> np.ndarray:
        """Mask of the workloads with a reading in the last hour, or two steps if longer."""
        recent = alive_window_s(self.step_s) // self.step_s
        return np.asarray(self.window(self.steps - recent, self.steps).present().any(axis=1))

    def age_s(self) -> np.ndarray:
        """Time from each workload's first reading to the end; 0 if it has none."""
        present = self.present()
        return np.where(present.any(axis=1), self.steps - present.argmax(axis=1), 0) * self.step_s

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
    """Lay gridded readings of the named workloads out as arrays, one part at a time.

    Each part is sorted by workload and time, and may hold other workloads too. Every column that
    is not an attribute becomes a series. Readings before `start_s` add only to the log of changes.
    """
    shape = (len(names), (end_s - start_s) // step_s)
    series: dict[str, np.ndarray] = {}
    changes = [pl.DataFrame(schema=CHANGES_SCHEMA)]
    row_of = {name: row for row, name in enumerate(names)}
    for part in parts:
        stored, lengths = workload_runs(part)
        rows = np.array([row_of.get(name, -1) for name in stored.to_list()], np.intp)
        if (rows < 0).any():
            part = part.filter(np.repeat(rows >= 0, lengths))
            rows, lengths = rows[rows >= 0], lengths[rows >= 0]
        if part.is_empty():
            continue
        changes.append(_changes_in(part, lengths))
        steps = (part["time"].dt.epoch("us").to_numpy() - start_s * 10**6) // (step_s * 10**6)
        inside = (steps >= 0) & (steps < shape[1])
        inside = slice(None) if inside.all() else inside
        cells = (np.repeat(rows * shape[1], lengths) + steps)[inside]
        for name in set(part.columns) - {"workload", "time", *ATTRIBUTES}:
            if name not in series:
                series[name] = np.full(shape, np.nan, np.float32)
            series[name].ravel()[cells] = part[name].cast(pl.Float32).to_numpy()[inside]
    for resource in {"cpu", "memory"} & set(series):
        peaks = series.setdefault(f"{resource}_max", series[resource])
        if all(map(np.array_equal, peaks.view(np.int32), series[resource].view(np.int32))):
            series[f"{resource}_max"] = series[resource]  # one sample a step: keep one copy
    log = pl.concat(changes, how="diagonal_relaxed").sort("time_s", maintain_order=True)
    return Fleet(np.array(names, object), start_s, step_s, series, log)
