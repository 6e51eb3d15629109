"""Regrouping rows. Most sources come a workload at a time, and such runs move without a copy."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import polars as pl

# A slice costs as much as copying this many rows.
_LONG_RUN = 200


def take(frame: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    """The rows with these numbers."""
    if not len(rows):
        return frame.clear()
    stretches = _stretches(np.diff(rows) != 1, len(frame) // _LONG_RUN)
    if stretches is None:
        return frame.rechunk()[rows]
    return pl.concat([frame.slice(int(rows[a]), b - a) for a, b in stretches], rechunk=False)


def sort_runs(frame: pl.DataFrame, ranks: np.ndarray, lengths: np.ndarray) -> pl.DataFrame:
    """A stable sort of a frame that has so many rows of each rank in turn."""
    if not 0 < len(lengths) <= len(frame) // _LONG_RUN:
        return take(frame, np.argsort(np.repeat(ranks, lengths), kind="stable"))
    order = np.argsort(ranks, kind="stable")
    runs = zip((lengths.cumsum() - lengths)[order].tolist(), lengths[order].tolist(), strict=True)
    return pl.concat([frame.slice(*run) for run in runs], rechunk=False)


def split(frame: pl.DataFrame, keys: np.ndarray) -> dict[int, pl.DataFrame]:
    """The rows of each key, in their order."""
    if frame.is_empty():
        return {}
    stretches = _stretches(keys[1:] != keys[:-1], len(frame) // _LONG_RUN)
    if stretches is None:
        order = np.argsort(keys, kind="stable")
        return cut(take(frame, order), keys[order])
    slices = defaultdict(list)
    for first, stop in stretches:
        slices[int(keys[first])].append(frame.slice(first, stop - first))
    return {key: pl.concat(parts, rechunk=False) for key, parts in slices.items()}


def without(frame: pl.DataFrame, *names: str) -> pl.DataFrame:
    """`drop` would first copy the slices of each column together."""
    return pl.DataFrame([column for column in frame if column.name not in names])


def cut(frame: pl.DataFrame, keys: np.ndarray) -> dict[int, pl.DataFrame]:
    """The rows of each key, where the rows are in the order of their keys."""
    stretches = _stretches(keys[1:] != keys[:-1], len(frame)) or ()
    return {int(keys[first]): frame.slice(first, stop - first) for first, stop in stretches}


def run_starts(*columns: np.ndarray) -> np.ndarray:
    """The first row, and each at which any of the columns changes."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(changed)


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
    merged = merge(take(ordered, np.flatnonzero(shared)), first[shared]).select(ordered.columns)
    rows = np.flatnonzero(first)
    rows[shared[first]] = len(ordered) + np.arange(len(merged))
    return take(pl.concat([ordered, merged], rechunk=False), rows)


def _stretches(breaks: np.ndarray, most: int) -> list[tuple[int, int]] | None:
    edges = np.flatnonzero(breaks) + 1
    return None if len(edges) > most else list(pairwise([0, *edges.tolist(), len(breaks) + 1]))
