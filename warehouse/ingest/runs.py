"""Regrouping rows. Most sources come a workload at a time, and such runs move without a copy."""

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


def _stretches(breaks: np.ndarray, most: int) -> list[tuple[int, int]] | None:
    edges = np.flatnonzero(breaks) + 1
    return None if len(edges) > most else list(pairwise([0, *edges.tolist(), len(breaks) + 1]))
