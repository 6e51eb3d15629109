"""History as a set of futures: each past step is one scenario of what all workloads do at once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np

from slackwater.core.fleet import Fleet
from slackwater.core.numerics import or_else, pair_slopes
from slackwater.core.units import DAY, WEEK
from slackwater.predictors.demand.parameters import SCENARIOS
from slackwater.predictors.demand.sizing import peak

if TYPE_CHECKING:
    from slackwater.features.periods.shapes import Shapes

T = TypeVar("T")


class Models(Protocol):
    """What a bundle can say of these workloads besides."""

    def shapes(self, demand: "DemandScenarios", rows: np.ndarray) -> "Shapes": ...

    def hourly_peaks(self, demand: "DemandScenarios") -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class DemandScenarios:
    """What a policy knows of workloads' CPU use, in a plan and in a replay alike.

    `readings` is workloads x steps, with NaN in the gaps. `scenarios` is the same without gaps,
    and each of its steps has a weight. The peak stands in for a missing `cpu_request`.
    """

    names: np.ndarray
    readings: np.ndarray
    scenarios: np.ndarray
    weights: np.ndarray
    cpu_request: np.ndarray
    end_s: int
    step_s: int
    horizon_s: int = WEEK
    models: Models | None = None
    _computed: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def from_past(cls, past: Fleet, models: Models | None = None) -> "DemandScenarios":
        """History as the future. Workloads that are too new to learn from are left out."""
        past = past.take(~past.too_new())
        weights = scenario_weights(past.steps, past.step_s)
        return cls._of(past, scenarios(past["cpu"], past.step_s), weights, models)

    @classmethod
    def from_future(cls, future: Fleet, models: Models | None = None) -> "DemandScenarios":
        weights = np.full(future.steps, 1 / future.steps, np.float32)
        return cls._of(future, np.nan_to_num(future["cpu"]), weights, models)

    @classmethod
    def _of(
        cls, fleet: Fleet, usage: np.ndarray, weights: np.ndarray, models: Models | None
    ) -> "DemandScenarios":
        # A workload without a reading counts as idle, as it does in the scenarios.
        highest = peak(fleet["cpu"])
        readings = np.where(np.isnan(highest)[:, None], usage, fleet["cpu"])
        request = np.nan_to_num(or_else(fleet.request("cpu"), highest))
        grid = fleet.end_s, fleet.step_s, WEEK
        return cls(fleet.names, readings, usage, weights, request, *grid, models)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def start_s(self) -> int:
        return self.end_s - len(self.weights) * self.step_s

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """What `compute` gives, kept for all the replays that share these scenarios."""
        if key not in self._computed:
            self._computed[key] = compute()
        return self._computed[key]


def scenario_weights(
    steps: int, step_s: int, half_life_s: float = SCENARIOS.half_life_s
) -> np.ndarray:
    """How likely each step is to recur, the latest most. They sum to 1."""
    weights = 0.5 ** (np.arange(steps)[::-1] * step_s / half_life_s)
    return (weights / weights.sum()).astype(np.float32)


def scenarios(usage: np.ndarray, step_s: int) -> np.ndarray:
    """Workloads x steps without gaps.

    A gap in a workload's life is time switched off. The steps before its first reading repeat
    its life so far, in whole days where it has any, so that a newcomer does not look idle.
    """
    filled = np.fmax(usage, 0, dtype=np.float32)
    steps, day = usage.shape[1], DAY // step_s
    born = np.isnan(usage).argmin(axis=1) if steps else np.zeros(len(usage), int)
    for row in np.flatnonzero(born):
        life = filled[row, born[row] :]
        cycle = len(life) // day * day or len(life)
        filled[row, : born[row]] = life[np.arange(-born[row], 0) % cycle]
    return filled


def daily_rise(usage: np.ndarray, step_s: int) -> np.ndarray:
    """How much each workload's mean use grows in a day; 0 unless it grows steadily.

    The slope is Theil and Sen's, over daily means. Nearly all pairs of days must agree, and the
    lower of the two halves' slopes is taken: a line through a cycle or a jump gives nonsense.
    """
    day = DAY // step_s
    days = usage.shape[1] // day
    if days < SCENARIOS.min_trend_days:
        return np.zeros(len(usage), np.float32)
    means = usage[:, -days * day :].reshape(len(usage), days, day).mean(axis=2)
    slopes, early, late = pair_slopes(means)
    steady = np.mean(slopes > 0, axis=1) >= SCENARIOS.trend_agreement
    halves = [np.median(slopes[:, half], axis=1) for half in (late < days / 2, early >= days // 2)]
    return np.where(steady, np.minimum(*halves).clip(0), 0).astype(np.float32)


def follow_trends(usage: np.ndarray, step_s: int, horizon_s: int, ceiling: np.ndarray) -> None:
    """Lift growing workloads' scenarios, in place, to the levels that the horizon will see."""
    rise = daily_rise(usage, step_s)
    progress = np.linspace(0, 1, usage.shape[1])
    days_ahead = ((1 - progress) * usage.shape[1] * step_s + progress * horizon_s) / DAY
    for row in np.flatnonzero(rise):
        lifted = np.minimum(usage[row] + rise[row] * days_ahead, ceiling[row])
        usage[row] = np.maximum(usage[row], lifted)
