"""Slackwater's own sizes: a fleet-wide budget, spent where it prevents the most shortage.

A method is a `SizeCurve`: a function from a level between 0 and 1 to every unit's size, which never
falls as the level rises. `fit_to_budget` bisects for the highest level within the budget. At
level 0 it still keeps to the history's floors, and to a least margin that they cannot take away.
"""

from collections.abc import Callable

import numpy as np

from slackwater.core.units import DAY
from slackwater.predictors.demand.sizing import peak
from slackwater.predictors.rightsizing.history import cpu_floors
from slackwater.predictors.rightsizing.parameters import PARAMS
from slackwater.predictors.rightsizing.usage import FleetUsage

SizeCurve = Callable[[float], np.ndarray]
_LEVELS = 1 - np.geomspace(1 - PARAMS.min_cpu_quantile, 2e-4, 200)


def size_curves(usage: FleetUsage) -> tuple[dict[str, SizeCurve], np.ndarray | None]:
    """Each method's curve, and any floors that come on top of the budget."""
    return _cpu_curves(usage) if usage.resource == "cpu" else (_memory_curves(usage), None)


def fit_to_budget(usage: FleetUsage, curve: SizeCurve, budget: float) -> np.ndarray:
    """The largest sizes that reserve no more than the budget, or else the smallest."""
    low, high = 0.0, 1.0
    for _ in range(30):
        middle = (low + high) / 2
        if usage.total(usage.rounded(curve(middle))) <= budget:
            low = middle
        else:
            high = middle
    return usage.rounded(curve(low))


def min_memory(usage: FleetUsage) -> np.ndarray:
    """No advice goes below this: the highest peak ever seen, and a little."""
    return PARAMS.min_memory_margin * usage.largest(peak(usage.demand))


def _memory_curves(usage: FleetUsage) -> dict[str, SizeCurve]:
    """A margin above the peak that grows more slowly than the workload does.

    Jumps in memory are not in proportion to size, so 15% is too little for a small workload and
    more than a large one needs.
    """
    days = usage.largest(usage.demand[:, -PARAMS.recent_days :])
    highest, least = peak(days), min_memory(usage)
    lately = peak(days[:, -PARAMS.size_days :])
    lately = np.where(np.isnan(lately), highest, lately)
    moves = peak(np.abs(np.diff(days[:, -PARAMS.movement_days :], axis=1)))
    moves = np.nan_to_num(moves) + PARAMS.movement_floor * highest
    # What its owner left free above the peak says how far they think that it may go.
    room = usage.largest(usage.fleet.request("memory")) - highest
    shares = {
        "size": lately**PARAMS.size_power,
        "room": (lately * np.where(room > 0, room, lately)) ** PARAMS.room_power,
        "movement": moves**PARAMS.movement_power,
    }

    def curve(share: np.ndarray) -> SizeCurve:
        widest = usage.total(highest) / (usage.total(share) or 1) * share
        return lambda level: np.fmax(least, highest + (PARAMS.min_mean_margin + level) * widest)

    return {name: curve(share) for name, share in shares.items()}


def _cpu_curves(usage: FleetUsage) -> tuple[dict[str, SizeCurve], np.ndarray]:
    """One quantile for all, of a history in which recent readings weigh more.

    Unserved demand is least when every unit is equally likely to exceed its request. A cushion
    allows for steady workloads moving to a new level, of which their quantiles show nothing.
    """
    recent = usage.recent
    age_days = np.arange(recent.shape[1])[::-1] * usage.fleet.step_s / DAY
    weights = np.sum([share * _decay(age_days, days) for days, share in PARAMS.half_lives], 0)
    table, floors = usage.largest_typical(_quantiles(recent, weights)), cpu_floors(usage)
    root, least = np.sqrt(floors.mean), floors.of(usage.current)
    cushion = PARAMS.cushion * (
        floors.mean + root * usage.total(floors.mean) / (usage.total(root) or 1)
    )
    # One that has never used more than its request may be unable to, as a VM is.
    most = np.where(usage.largest(peak(usage.days)) <= usage.current, usage.current, np.inf)

    def curve(extra: np.ndarray | float) -> SizeCurve:
        def at(level: float) -> np.ndarray:
            below, part = divmod(level * (len(_LEVELS) - 1), 1)
            quantile = (1 - part) * table[:, int(below)] + part * table[:, int(below) + 1]
            return np.fmax(least, np.minimum(quantile + extra * min(10 * level, 1), most))

        return at

    return {"recent": curve(0), "cushioned": curve(cushion)}, least


def _decay(age_days: np.ndarray, half_life: float) -> np.ndarray:
    weights = 0.5 ** (age_days / half_life)
    return weights / weights.sum()


def _quantiles(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Rows x levels. Exact, since many workloads sit on a narrow plateau."""
    result = np.full((len(rows), len(_LEVELS)), np.nan, np.float32)
    for n, row in enumerate(rows):
        if len(order := np.argsort(row)[: np.count_nonzero(~np.isnan(row))]):  # NaN sorts last
            mass = weights[order].cumsum()
            result[n] = row[order[np.searchsorted(mass, _LEVELS * mass[-1])]]
    return result
