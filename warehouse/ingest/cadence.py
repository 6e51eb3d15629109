"""How often workloads are sampled, and the grid's step that follows from it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.units import DAY, HOUR, format_duration
from slackwater.warehouse.ingest.runs import run_starts
from slackwater.warehouse.ingest.samples import NEVER, US, Ordered

_STEPS_S = [1, 2, 5, 10, 15, 20, 30, *(60 * m for m in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30))]
_STEPS_S += [HOUR * hours for hours in (1, 2, 3, 4, 6, 8, 12, 24)]
_JITTER = 0.05
_WIDEST_GAPS_US = (np.array(_STEPS_S) * US / (1 - _JITTER)).astype(np.int64)
# Samples that are further apart than this say nothing about one another.
REACH_US = int(DAY * US / (1 - _JITTER))
_ENOUGH_INTERVALS = 100_000
_ENOUGH_WORKLOADS = 20
# Fewer intervals than this, as in a file of corrections, say nothing about a source's step.
_TELLING_INTERVALS = 48
_TELLING_AT_FIRST = 4


@dataclass(frozen=True)
class Grid:
    """`cadence_s` is the usual time between the trace's samples, or the step if that is less."""

    step_s: int
    cadence_s: int

    @classmethod
    def fitting(cls, gaps: Counter[int], wanted_s: int) -> "Grid":
        """The step that is wanted, but never one finer than most samples."""
        counts = np.cumsum([gaps[step] for step in _STEPS_S])
        cadence_s = _STEPS_S[np.searchsorted(counts, counts[-1] / 2)] if counts[-1] else wanted_s
        return cls(max(wanted_s, cadence_s), cadence_s)


def count_gaps(gaps: np.ndarray, chunks: np.ndarray) -> dict[int, Counter[int]]:
    """For each chunk, how many of its gaps fit each step."""
    starts = run_starts(gaps, chunks)  # most are the same as the one before
    fitting, lengths = (
        np.searchsorted(_WIDEST_GAPS_US, gaps[starts]),
        np.diff(starts, append=len(gaps)),
    )
    found: dict[int, Counter[int]] = defaultdict(Counter)
    for chunk in np.unique(chunks := chunks[starts]).tolist():
        counts = np.bincount(fitting[chunks == chunk], lengths[chunks == chunk])
        found[chunk] += Counter(dict(zip(_STEPS_S, map(int, counts), strict=False)))
    return found


def snap(seconds: np.ndarray) -> np.ndarray:
    """Times between samples without their jitter, where they are near a usual one."""
    usual = np.array(_STEPS_S)[np.abs(seconds[:, None] - _STEPS_S).argmin(axis=1)]
    return np.where(np.abs(seconds - usual) <= 2 * _JITTER * usual, usual, seconds)


def estimate_gaps(parts: Iterable[pl.DataFrame], rows: int, is_first: bool) -> Counter[int]:
    """`count_gaps` of so many samples, judged by some whole series of them."""
    found: list[np.ndarray] = []
    workloads = seen = 0
    for part in parts:
        gaps = Ordered.sort(part["workload", "time"]).gaps
        found.append(gaps[(gaps > 0) & (gaps != NEVER)])
        workloads, seen = workloads + int((gaps == NEVER).sum()), seen + len(part)
        if sum(map(len, found)) >= _ENOUGH_INTERVALS and workloads >= _ENOUGH_WORKLOADS:
            break
    gaps = np.concatenate(found)
    counts = count_gaps(gaps, np.zeros(len(gaps), np.int8))[0]
    if len(gaps) >= (
        _TELLING_AT_FIRST if is_first else _TELLING_INTERVALS
    ) and 2 * counts.total() < len(gaps):
        apart = format_duration(float(np.quantile(gaps, 0.5, method="lower")) / US)
        raise InputError(f"the readings are {apart} apart; a day is the most")
    return Counter({step: count * rows // seen for step, count in counts.items()})
