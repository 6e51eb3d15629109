"""Rows that several files give for one thing: the newest value of each column counts.

Every stored row has an `origin`, the number of its file in the trace's ledger.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

ORIGIN = pl.Int32
# Rows that a home of format 1 held, whose files are not known.
UNKNOWN_ORIGIN = 0


@dataclass(frozen=True)
class Changes:
    """What an ingest did beside adding: rows that it merged, and values that it replaced."""

    merged: int = 0
    replaced: int = 0

    def __add__(self, other: "Changes") -> "Changes":
        return Changes(self.merged + other.merged, self.replaced + other.replaced)


def first_of_each(ordered: pl.DataFrame, key: Sequence[str]) -> np.ndarray:
    """Whether each row begins a group, where equal keys are next to each other."""
    first = np.arange(len(ordered)) == 0
    for column in ordered.select(key):
        first[1:] |= column[1:].ne_missing(column[:-1]).to_numpy()
    return first


@dataclass(frozen=True)
class Layers:
    """Groups of rows, each from its oldest to its newest. `first` marks where they begin."""

    rows: pl.DataFrame
    first: np.ndarray

    @cached_property
    def _group(self) -> np.ndarray:
        return self.first.cumsum() - 1

    def newest(self, name: str, among: np.ndarray | bool = True) -> np.ndarray:
        """Each group's last row that has a value in the column, or -1."""
        valid = self.rows[name].is_not_null().to_numpy() & among
        numbers = np.where(valid, np.arange(len(valid)), -1)
        return np.maximum.reduceat(numbers, np.flatnonzero(self.first))

    def at(self, name: str, numbers: np.ndarray) -> pl.Series:
        return self.rows[name].gather(pl.Series(numbers).replace(-1, None))

    def top(self) -> pl.DataFrame:
        """A row for each group."""
        return pl.DataFrame(self.at(name, self.newest(name)) for name in self.rows.columns)

    def worth_keeping(self, names: Sequence[str]) -> np.ndarray:
        """Rows that hold a value that counts, or that would if the newer one were withdrawn."""
        kept = np.zeros(len(self.rows), bool)
        for name in names:
            held = np.zeros(len(self.rows) + 1, bool)  # the spare place takes the -1s
            held[self.newest(name)] = True
            held[self.newest(name, ~held[:-1])] = True
            kept |= held[:-1]
        return kept

    def changes(self, names: Sequence[str], new: np.ndarray) -> Changes:
        """What the `new` rows did to the others. One that replaces nothing is a repeat."""
        replaced = np.zeros(self.first.sum(), np.int64)
        for name in names:
            before, after = (self.at(name, self.newest(name, rows)) for rows in (~new, True))
            replaced += (before != after).fill_null(False).to_numpy()
        merged = np.count_nonzero(new & ~self.first) - np.count_nonzero(replaced)
        return Changes(int(merged), int(replaced.sum()))

    def disagreements(
        self, names: Sequence[str], among: np.ndarray
    ) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """Each column in which rows of one group differ, with the earlier and the later rows."""
        for name in names:
            column = self.rows[name]
            given = np.flatnonzero(column.is_not_null().to_numpy() & among)
            paired = self._group[given[1:]] == self._group[given[:-1]]
            earlier, later = given[:-1][paired], given[1:][paired]
            if (differ := (column.gather(earlier) != column.gather(later)).to_numpy()).any():
                yield name, earlier[differ], later[differ]
