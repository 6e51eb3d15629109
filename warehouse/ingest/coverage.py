"""For how long each sample speaks, and where its workload starts or stops."""

import numpy as np
import polars as pl

from slackwater.core.units import MINUTE
from slackwater.warehouse.ingest.cadence import REACH_US, Grid, snap
from slackwater.warehouse.ingest.samples import NEVER, US
from slackwater.warehouse.trace import CHUNK_S

# A silence is scrapes that were lost, unless it is longer than both of these.
_MOST_SILENT_SAMPLES = 5
_STALE_S = 5 * MINUTE
# Samples show a part of a step only if two of them fit in it, give or take their jitter.
FINE = 0.55
_JITTER = 0.1


def longest_silence_s(cadence_s: np.ndarray) -> np.ndarray:
    """After a longer one, the workload had stopped."""
    return np.maximum(_MOST_SILENT_SAMPLES * cadence_s, _STALE_S) + cadence_s / 2


def coverage(
    samples: pl.DataFrame, times: np.ndarray, gaps: np.ndarray, grid: Grid
) -> tuple[np.ndarray, np.ndarray] | None:
    """Each sample's seconds of its step, and whether they may be all that the step had.

    None if every sample stands for a whole step.
    """
    found = _from_gaps(times, gaps, grid)
    if "covered_s" not in samples:
        return found
    seconds, edge = found or (np.full(len(times), float(grid.step_s)), np.zeros(len(times), bool))
    given = samples["covered_s"].to_numpy()
    stated = ~np.isnan(given)
    return np.where(stated, given, seconds), edge | stated


def _from_gaps(
    times: np.ndarray, gaps: np.ndarray, grid: Grid
) -> tuple[np.ndarray, np.ndarray] | None:
    step_s, fine_s = grid.step_s, FINE * grid.step_s
    if grid.cadence_s > fine_s and not (gaps <= fine_s * US).any():
        return None
    before = np.where(gaps > REACH_US, np.inf, gaps / US)
    after = np.append(before[1:], np.inf)
    near = np.where(np.isinf(before), after, before)
    near[np.isinf(near)] = grid.cadence_s
    # A week at a time, so that new readings never change what was stored long before.
    starts = np.flatnonzero((gaps == NEVER) | (np.diff(times // (CHUNK_S * US), prepend=0) != 0))
    lengths = np.diff(starts, append=len(times))
    fine = 2 * np.add.reduceat(near <= fine_s, starts, dtype=np.int64) >= lengths
    if not fine.any():
        return None
    weeks = pl.DataFrame({"week": np.repeat(np.arange(len(starts)), lengths), "near": near})
    medians = weeks.group_by("week", maintain_order=True).agg(pl.col("near").quantile(0.5, "lower"))
    cadence = np.repeat(np.where(fine, snap(medians["near"].to_numpy()), step_s), lengths)
    fine = np.repeat(fine, lengths)

    longest = longest_silence_s(cadence)
    starting, stopping = before > longest, after > longest
    offset = times % (step_s * US) / US
    # A sample also speaks for the lost ones after it, and for any before it in its step.
    ahead = np.minimum(np.round(after / cadence), np.ceil((step_s - offset) / cadence - _JITTER))
    behind = np.minimum(np.round(before / cadence) - 1, np.floor(offset / cadence + _JITTER))
    slots = np.where(stopping, 1, ahead.clip(min=1))
    slots += np.where(starting | (before <= offset), 0, behind.clip(min=0))
    return np.where(fine, slots * cadence, step_s), fine & (starting | stopping)
