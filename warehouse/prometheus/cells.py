"""Values by thing and step, under one sorted integer key, which makes joins cheap."""

from typing import NamedTuple, TypeVar

import numpy as np

_STEP_BITS = 36
Whole = TypeVar("Whole", int, np.ndarray)


def step_at(time_ms: Whole, step_s: int) -> Whole:
    """A sample on a boundary belongs to the step that it ends, as in a range query."""
    return (time_ms - 1) // (1000 * step_s)


def key_of(thing: np.ndarray, step: np.ndarray) -> np.ndarray:
    return (thing << _STEP_BITS) | step


def thing_of(keys: np.ndarray) -> np.ndarray:
    return keys >> _STEP_BITS


def step_of(keys: np.ndarray) -> np.ndarray:
    return keys & ((1 << _STEP_BITS) - 1)


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal keys begins."""
    return np.flatnonzero(np.diff(ordered, prepend=-1))


def distinct(*keys: np.ndarray) -> np.ndarray:
    ordered = np.sort(np.concatenate(keys), kind="stable")
    return ordered[run_starts(ordered)]


class Cells(NamedTuple):
    keys: np.ndarray
    values: np.ndarray

    def merged(self, how: np.ufunc = np.maximum) -> "Cells":
        """In order, with one value for each key, as looking values up requires."""
        order = np.argsort(self.keys, kind="stable")
        keys = self.keys[order]
        starts = run_starts(keys)
        return Cells(keys[starts], how.reduceat(self.values[order], starts))

    def plus(self, other: "Cells") -> "Cells":
        return Cells(np.r_[self.keys, other.keys], np.r_[self.values, other.values])

    def where(self, mask: np.ndarray) -> "Cells":
        return Cells(self.keys[mask], self.values[mask])

    def above(self, least: float) -> "Cells":
        return self.where(self.values > least)

    def over(self, other: "Cells") -> "Cells":
        """These values divided by the other's, where it has one above zero."""
        return Cells(self.keys, self.values / other.above(0).at(self.keys)).above(-1)

    def at(self, keys: np.ndarray) -> np.ndarray:
        """NaN where there is no value."""
        if not len(self.keys):
            return np.full(len(keys), np.nan)
        found = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[found] == keys, self.values[found], np.nan)

    def as_of(self, keys: np.ndarray) -> np.ndarray:
        """Each thing's last value at or before the step or, before there is one, its first."""
        if not len(self.keys):
            return np.full(len(keys), np.nan)
        things, known = thing_of(keys), thing_of(self.keys)
        before = np.searchsorted(self.keys, keys, "right") - 1
        found = np.maximum(before, np.searchsorted(known, things)).clip(max=len(known) - 1)
        return np.where(known[found] == things, self.values[found], np.nan)
