"""What the whole history says against a size that the last two weeks would allow."""

from typing import NamedTuple

import numpy as np

from slackwater.core.kubernetes import UNSCALABLE_KINDS, parse_container
from slackwater.core.numerics import pair_slopes
from slackwater.core.quantiles import nan_quantiles
from slackwater.core.silence.runs import Runs, covering
from slackwater.core.units import DAY, HOUR
from slackwater.predictors.demand.sizing import peak, percentile
from slackwater.predictors.rightsizing.parameters import PARAMS
from slackwater.predictors.rightsizing.usage import FleetUsage


class CpuFloors(NamedTuple):
    """For each unit: its mean, and the level below which it is not cut, with the reason's code."""

    mean: np.ndarray
    level: np.ndarray
    why: np.ndarray

    def of(self, current: np.ndarray) -> np.ndarray:
        """An older peak stops a cut, but is no reason to raise a request that got through it."""
        return np.fmax(self.mean, np.fmin(self.level, current))


def cpu_floors(usage: FleetUsage) -> CpuFloors:
    mean = usage.largest_typical(np.fmax(_mean(usage.values), _mean(usage.recent)))
    lately, ever = (usage.largest_typical(percentile(v)) for v in (usage.recent, usage.values))
    hour, hours, half_day = (usage.largest(level) for level in _held_levels(usage))
    again = [np.minimum(hours[:, lag:], hours[:, :-lag]) for lag in PARAMS.recurring_days]
    older, ends = peak(half_day[:, : -PARAMS.recent_days]), _at_month_ends(usage)

    def if_far_above(level: np.ndarray, usual: np.ndarray) -> np.ndarray:
        return np.where(level > PARAMS.stands_out * usual, level, 0)

    levels = {
        "month end": if_far_above(peak(hour[:, ends]), percentile(hour[:, ~ends], 0.9)),
        "recurs": if_far_above(peak(np.hstack(again)), percentile(hours, 0.5)),
        "busier before": if_far_above(np.fmax(ever, older), lately),
        "often busy": PARAMS.share_of_p95 * np.nan_to_num(ever),
    }
    table = np.stack(list(levels.values()))
    return CpuFloors(mean, table.max(axis=0), np.array(list(levels))[table.argmax(axis=0)])


def _mean(values: np.ndarray) -> np.ndarray:
    read = ~np.isnan(values)
    return values.sum(axis=1, dtype=float, where=read) / np.maximum(read.sum(axis=1), 1)


def _held_levels(usage: FleetUsage) -> np.ndarray:
    """Spells x workloads x days: the level that it kept up for so many hours of the day."""
    ranks = [max(hours * HOUR // usage.fleet.step_s, 1) for hours in PARAMS.spell_hours]
    levels = np.zeros((len(ranks), *usage.days.shape), np.float32)
    for day, readings in enumerate(usage.by_day()):
        ordered = np.sort(np.nan_to_num(readings), axis=1)
        for spell, rank in enumerate(ranks):
            levels[spell, :, day] = ordered[:, -rank] if rank <= ordered.shape[1] else 0
    return np.where(np.isnan(usage.days), np.nan, levels)


def _at_month_ends(usage: FleetUsage) -> np.ndarray:
    """Mask of the days that lie near the turn of a month."""
    middles = usage.fleet.end_s - DAY * np.arange(usage.days.shape[1])[::-1] - DAY // 2
    before, after = (
        (middles + sign * PARAMS.month_end_days * DAY)
        .astype("datetime64[s]")
        .astype("datetime64[M]")
        for sign in (-1, 1)
    )
    return before != after


def growth(usage: FleetUsage) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's rise a day, which is 0 unless it is steady, and its level today.

    Memory is also judged on the last few days, since a leak starts again with each restart.
    """
    if usage.resource == "memory":
        daily = [usage.days, np.stack([-peak(-day) for day in usage.by_day()], axis=1)]
    else:
        recent = list(usage.by_day())[-PARAMS.recent_days :]
        daily = [
            np.stack([nan_quantiles(day, [q])[:, 0] for day in recent], 1) for q in (0.95, 0.5)
        ]
    highs, lows = map(usage.largest, daily)
    rise, level = np.zeros(len(highs)), np.nan_to_num(peak(highs[:, -2:]))
    for days, agreeing in PARAMS.growth_windows[: None if usage.resource == "memory" else -1]:
        if highs.shape[1] >= days:
            high, low = (_steady_rise(each[:, -days:], agreeing) for each in (highs, lows))
            rise = np.maximum(rise, np.where(low > 0, high, 0))
    return np.where(rise * PARAMS.growth_days > PARAMS.min_growth * level, rise, 0), level


def _steady_rise(daily: np.ndarray, agreeing: float) -> np.ndarray:
    """Theil and Sen's slope, where the days agree on it and it is no single jump."""
    slopes = np.nan_to_num(pair_slopes(daily)[0])
    slope, steps = np.median(slopes, axis=1), np.nan_to_num(np.diff(daily))
    usual = np.quantile(steps, 0 if agreeing == 1 else 0.5, axis=1)  # few days rise by chance
    return np.where(((slopes > 0).mean(axis=1) >= agreeing) & (usual > slope / 2), slope, 0)


def brief(usage: FleetUsage) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the units whose runs hardly ever fill a step, and of those that are timed even so.

    Their readings can miss a memory peak and, unless they are timed, understate their CPU.
    """
    fleet = usage.silence.filled
    runs = Runs.of(fleet.segments, fleet.steps)
    inner = runs.by_row((runs.stop - runs.start - 2).clip(min=0), len(fleet))
    partial = np.zeros(len(fleet))
    if fleet.cover is not None:
        for rows, _, offsets in fleet.segments.pieces():
            cut_short = fleet.cover[offsets] < 1
            np.add.at(partial, rows, cut_short if np.ndim(rows) else cut_short.sum())
    steps = fleet.steps_read()
    whole, steps = usage.summed(np.minimum(inner, steps - partial)), usage.summed(steps)
    return whole < PARAMS.min_whole_steps * steps, usage.summed(partial) > steps / 2


def seems_autoscaled(usage: FleetUsage) -> np.ndarray:
    """Mask of the controllers that keep scaling out and in, for stores that keep no autoscalers."""
    fleet, found = usage.silence.filled, np.zeros(len(usage.known), bool)
    segments = fleet.segments.clipped(fleet.steps - usage.recent.shape[1], fleet.steps)
    unit = usage.unit[segments.row]
    order, stretches = np.argsort(unit), np.bincount(unit, minlength=len(found))
    several, stops = usage.summed(usage.readings > 0) > 1, stretches.cumsum()
    for number in np.flatnonzero(several & (stretches > PARAMS.scalings)):
        own = segments[order[stops[number] - stretches[number] : stops[number]]]
        container = parse_container(fleet.names[own.row[0]])
        if container and container.controller.kind not in UNSCALABLE_KINDS:
            counts = covering(own.start, own.stop, fleet.steps)
            counts = counts[counts > 0]
            starts = np.flatnonzero(np.diff(counts, prepend=0))
            lasting = np.diff(starts, append=len(counts)) * fleet.step_s >= PARAMS.scaled_for_s
            moves = np.diff(counts[starts[lasting]])
            found[number] = min((moves > 0).sum(), (moves < 0).sum()) >= PARAMS.scalings
    return found
