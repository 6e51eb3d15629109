"""For how long each sample speaks, and where its workload starts or stops."""

import numpy as np
import polars as pl

from slackwater.core.units import MINUTE
from slackwater.warehouse.ingest.cadence import REACH_US, Grid, snap
from slackwater.warehouse.ingest.runs import run_starts
from slackwater.warehouse.ingest.samples import NEVER, US, Ordered

# A silence is scrapes that were lost, unless it is longer than both of these.
_MAX_SILENT_SAMPLES = 5
_STALE_S = 5 * MINUTE
# Samples show a part of a step only if two of them fit in it, give or take their jitter.
FINE = 0.55
_JITTER = 0.1
# With a smaller share of its samples on time, a workload's silences must be so many times longer.
_STEADY = 1 / 3
_UNSTEADY = 5


def longest_silence_s(cadence_s: np.ndarray) -> np.ndarray:
    """After a longer one, the workload had stopped."""
    return np.maximum(_MAX_SILENT_SAMPLES * cadence_s, _STALE_S) + cadence_s / 2


def coverage(samples: Ordered, grid: Grid) -> tuple[np.ndarray, np.ndarray] | None:
    """Each sample's seconds of its step, and whether they may be all that the step had.

    None if every sample stands for a whole step.
    """
    found = _from_gaps(samples, grid)
    if "covered_s" not in samples.frame:
        return found
    given = samples.frame["covered_s"].to_numpy()
    seconds, edge = found or (grid.step_s, False)
    stated = ~np.isnan(given)
    return np.where(stated, given, seconds), edge | stated


def _from_gaps(samples: Ordered, grid: Grid) -> tuple[np.ndarray, np.ndarray] | None:
    gaps, step_s, fine_s = samples.gaps, grid.step_s, FINE * grid.step_s
    short = gaps <= fine_s * US
    if grid.cadence_s > fine_s and not short.any():
        return None
    # A week at a time, so that new readings never change what was stored long before.
    starts = np.union1d(np.flatnonzero(gaps == NEVER), run_starts(samples.chunks))
    lengths = np.diff(starts, append=len(gaps))
    # A sample's interval is the gap before it, or else the one after it, or else the trace's.
    opening = np.flatnonzero(gaps > REACH_US)
    following = np.append(gaps, NEVER)[opening + 1]
    following = np.where(following > REACH_US, grid.cadence_s, following / US)
    short[opening] = following <= fine_s
    fine = 2 * np.add.reduceat(short, starts, dtype=np.int64) >= lengths
    if not fine.any():
        return None
    near = gaps / US
    near[opening] = following
    weeks = pl.Series(np.repeat(np.arange(len(starts), dtype=np.uint32), lengths)).set_sorted()
    medians = (
        pl.DataFrame({"near": near}).group_by(weeks, maintain_order=True).quantile(0.5, "lower")
    )
    seconds = np.repeat(np.where(fine, snap(medians["near"].to_numpy()), float(step_s)), lengths)
    on_time = np.abs(near - seconds) <= 2 * _JITTER * seconds
    steady = np.add.reduceat(on_time, starts, dtype=np.int64) >= _STEADY * lengths

    # Most samples lie between two others at the usual interval, and speak for just that.
    on_time[opening] = on_time[starts] = False
    usual = on_time & np.append(on_time[1:], False) & np.repeat(steady, lengths)
    odd = np.flatnonzero(np.repeat(fine, lengths) & ~usual)
    around = (np.append(gaps, NEVER)[rows] for rows in (odd, odd + 1))
    before, after = (np.where(gap > REACH_US, np.inf, gap / US) for gap in around)
    is_steady = steady[np.searchsorted(starts, odd, "right") - 1]
    edge = np.zeros(len(gaps), bool)
    seconds[odd], edge[odd] = _spans(
        before, after, samples.offsets(step_s)[odd] / US, seconds[odd], is_steady, step_s
    )
    return seconds, edge


def _spans(
    before: np.ndarray,
    after: np.ndarray,
    offset: np.ndarray,
    cadence: np.ndarray,
    steady: np.ndarray,
    step_s: int,
) -> tuple[np.ndarray, np.ndarray]:
    """A sample speaks until the next, and the first of a step for the time before it too."""
    longest = longest_silence_s(np.where(steady, cadence, _UNSTEADY * cadence))
    starting, stopping = before > longest, after > longest
    leads = ~starting & (before > offset)
    exact = np.minimum(np.where(stopping, cadence, after), step_s - offset) + leads * offset
    # Steady samples are counted instead, with those that were lost, so jitter changes nothing.
    ahead = np.minimum(np.round(after / cadence), np.ceil((step_s - offset) / cadence - _JITTER))
    behind = np.minimum(np.round(before / cadence) - 1, np.floor(offset / cadence + _JITTER))
    slots = np.where(stopping, 1, ahead.clip(min=1)) + np.where(leads, behind.clip(min=0), 0)
    return np.where(steady, slots * cadence, exact), starting | stopping
