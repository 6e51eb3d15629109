"""Where a fleet's readings lie in time, so that the steps without one cost nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

# A segment this long is copied as a slice. Shorter ones are gathered, so many cells at once.
_LONG = 64
_CELLS_AT_ONCE = 2_000_000


def ranges(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For ranges of these lengths laid end to end: each item's range, and its place in that."""
    which = np.repeat(np.arange(len(lengths)), lengths)
    return which, np.arange(len(which)) - (np.cumsum(lengths) - lengths)[which]


@dataclass(frozen=True, eq=False)
class Segments:
    """Stretches of consecutive steps, each of one `row`, in order of row and then of time.

    A segment's values lie in a flat array from `offset` on. One that is `held` has a single
    value, which covers all of its steps.
    """

    row: np.ndarray
    start: np.ndarray
    length: np.ndarray
    offset: np.ndarray
    held: np.ndarray

    @classmethod
    def of_cells(cls, rows: np.ndarray, steps: np.ndarray, offset: int = 0) -> "Segments":
        """For values that are stored in the order of these cells, which are sorted in each row."""
        breaks = np.ones(len(rows), bool)
        breaks[1:] = (rows[1:] != rows[:-1]) | (np.diff(steps) != 1)
        first = np.flatnonzero(breaks)
        length = np.diff(first, append=len(rows))
        row, start = rows[first].astype(np.int64), steps[first].astype(np.int64)
        return cls(row, start, length, first + offset, np.zeros(len(first), bool))

    @classmethod
    def holding(
        cls, row: np.ndarray, start: np.ndarray, stop: np.ndarray, offset: np.ndarray
    ) -> "Segments":
        return cls(row, start, stop - start, offset, np.ones(len(row), bool))[stop > start]

    @classmethod
    def joined(cls, *parts: "Segments") -> "Segments":
        """Segments that do not overlap, put in order."""
        names = [field.name for field in fields(cls)]
        whole = cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))
        return whole[np.lexsort((whole.start, whole.row))]

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, which: np.ndarray) -> "Segments":
        return Segments(*(getattr(self, field.name)[which] for field in fields(self)))

    @property
    def stop(self) -> np.ndarray:
        return self.start + self.length

    @property
    def last_offset(self) -> np.ndarray:
        return self.offset + (self.length - 1) * ~self.held

    def step_at(self, offsets: np.ndarray) -> np.ndarray:
        """The steps at which the values at these offsets were read."""
        stored = self[np.argsort(self.offset)]
        which = np.searchsorted(stored.offset, offsets, "right") - 1
        return stored.start[which] + offsets - stored.offset[which]

    def clipped(self, first: np.ndarray | int, stop: np.ndarray | int) -> "Segments":
        """The parts from step `first` up to `stop`, which may differ from segment to segment."""
        start = np.maximum(self.start, first)
        length = np.minimum(self.stop, stop) - start
        offset = self.offset + (start - self.start) * ~self.held
        return replace(self, start=start, length=length, offset=offset)[length > 0]

    def of_rows(self, rows: np.ndarray) -> "Segments":
        """Those of each of these rows in turn, with its position among them as their row."""
        first = np.searchsorted(self.row, rows)
        which, place = ranges(np.searchsorted(self.row, rows, "right") - first)
        return replace(self[first[which] + place], row=which)

    def pieces(self) -> Iterator[tuple[Any, Any, Any]]:
        """Indices of rows, of steps and of values: a number and slices, or else three arrays."""
        long = self[self.length >= _LONG]
        columns = (long.row, long.start, long.stop, long.offset, long.last_offset + 1)
        for row, start, stop, offset, end in zip(*(c.tolist() for c in columns), strict=True):
            yield row, slice(start, stop), slice(offset, end)
        short = np.flatnonzero(self.length < _LONG)
        for first in range(0, len(short), _CELLS_AT_ONCE // _LONG):
            some = self[short[first : first + _CELLS_AT_ONCE // _LONG]]
            which, place = ranges(some.length)
            offsets = some.offset[which] + place * ~some.held[which]
            yield some.row[which], some.start[which] + place, offsets

    def summed(self, amounts: np.ndarray, groups: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """Groups x steps: the sum of the amounts of the segments that cover each step."""
        width = shape[1] + 1
        cells = np.r_[groups * width + self.start, groups * width + self.stop]
        change = np.bincount(cells, np.r_[amounts, -amounts], shape[0] * width)
        # Sums that should have returned to zero must not keep a trace of rounding.
        sums = change.reshape(-1, width).cumsum(axis=1, dtype=float)[:, :-1]
        return np.where(sums > 1e-12 * np.abs(amounts).max(initial=0), sums, 0)
