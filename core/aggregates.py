"""A fleet's sums and peaks, computed without laying it out as workloads x steps."""

import numpy as np

from slackwater.core.fleet import Fleet


def total_use(
    fleet: Fleet, column: str, weights: np.ndarray | None = None, groups: np.ndarray | None = None
) -> np.ndarray:
    """Groups x steps: the workloads' summed use, each reading weighed by the time that it covers.

    `weights` and `groups` have an entry for each workload. Without groups, there is one.
    """
    weights = np.ones(len(fleet)) if weights is None else weights.astype(float)
    groups = np.zeros(len(fleet), int) if groups is None else groups
    shape = (int(groups.max(initial=0)) + 1, fleet.steps)
    if column not in fleet:
        return np.zeros(shape)

    def use(rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        amounts = np.fmax(fleet.values[column][offsets], 0) * weights[rows]
        return amounts if fleet.cover is None else amounts * fleet.cover[offsets]

    segments = fleet.segments[weights[fleet.segments.row] != 0]
    held = segments[segments.held]
    totals = held.summed(use(held.row, held.offset), groups[held.row], shape)
    for rows, steps, offsets in segments[~segments.held].pieces():
        if isinstance(steps, slice):
            totals[groups[rows], steps] += use(rows, offsets)
        else:
            np.add.at(totals, (groups[rows], steps), use(rows, offsets))
    return totals


def total_size(fleet: Fleet, sizes: np.ndarray | None = None) -> np.ndarray:
    """For each step, the summed sizes of the workloads that are there; by default, their number."""
    segments = fleet.segments
    amounts = np.ones(len(segments)) if sizes is None else sizes[segments.row].astype(float)
    totals = segments.summed(amounts, 0 * segments.row, (1, fleet.steps))[0]
    if fleet.cover is not None:  # only a segment's ends can be partial
        first, last = (1 - fleet.cover[at] for at in (segments.offset, segments.last_offset))
        totals -= np.bincount(segments.start, amounts * first, fleet.steps)
        totals -= np.bincount(
            segments.stop - 1, amounts * last * (segments.length > 1), fleet.steps
        )
    return totals.clip(0)


def highest(fleet: Fleet, column: str) -> np.ndarray:
    """Each workload's highest reading; NaN if it has none."""
    peaks = np.full(len(fleet), np.nan)
    if column in fleet:
        flat, held = fleet.values[column], fleet.segments[fleet.segments.held]
        np.fmax.at(peaks, held.row, flat[held.offset])
        for rows, steps, offsets in fleet.segments[~fleet.segments.held].pieces():
            values = flat[offsets]
            np.fmax.at(peaks, rows, np.fmax.reduce(values) if isinstance(steps, slice) else values)
    return peaks


def mean_use(fleet: Fleet, column: str) -> np.ndarray:
    """Each workload's mean use while it is there; 0 if it has no reading."""
    sums = np.zeros(len(fleet))
    if column in fleet:
        flat, held = fleet.values[column], fleet.segments[fleet.segments.held]
        np.add.at(sums, held.row, np.fmax(flat[held.offset], 0) * held.length)
        for rows, steps, offsets in fleet.segments[~fleet.segments.held].pieces():
            values = np.fmax(flat[offsets], 0)
            np.add.at(sums, rows, values.sum(dtype=float) if isinstance(steps, slice) else values)
    return sums / np.maximum(fleet.steps_read(), 1)
