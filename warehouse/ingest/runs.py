"""Regrouping rows. Most sources come a workload at a time, and such runs move without a copy."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import polars as pl

# A slice costs as much as copying this many rows.
_LONG_RUN = 200


def take(frame: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    """The rows with these numbers."""
    stretches = _stretches(np.diff(rows) != 1, len(frame) // _LONG_RUN)
    if stretches is None or not len(rows):
        return frame.rechunk()[rows]
    return pl.concat([frame.slice(int(rows[a]), b - a) for a, b in stretches], rechunk=False)


def cut(frame: pl.DataFrame, keys: np.ndarray) -> dict[int, pl.DataFrame]:
    """The rows of each key, where the rows are in the order of their keys."""
    stretches = _stretches(keys[1:] != keys[:-1], len(frame)) or ()
    return {int(keys[first]): frame.slice(first, stop - first) for first, stop in stretches}


def repeated(first: np.ndarray) -> np.ndarray:
    """Whether each row shares its group, given the rows that begin one."""
    return ~(first & np.append(first[1:], True))


def merge_groups(
    ordered: pl.DataFrame,
    first: np.ndarray,
    merge: Callable[[pl.DataFrame, np.ndarray], pl.DataFrame],
) -> pl.DataFrame:
    """A row for each group. Only those of several rows go to `merge`; in most sources few are."""
    if first.all():
        return ordered
    shared = repeated(first)
    merged = merge(ordered.filter(shared), first[shared]).select(ordered.columns)
    rows = np.flatnonzero(first)
    rows[shared[first]] = len(ordered) + np.arange(len(merged))
    return take(pl.concat([ordered, merged], rechunk=False), rows)


def _stretches(breaks: np.ndarray, most: int) -> list[tuple[int, int]] | None:
    edges = np.flatnonzero(breaks) + 1
    return None if len(edges) > most else list(pairwise([0, *edges.tolist(), len(breaks) + 1]))
