"""What is known and believed about one workload on one axis."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from slackwater.predictors.completion.parameters import PARAMS

# The levels at which a backtest's standardised errors are kept.
LEVELS = np.array([0.005, 0.025, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.975, 0.995])
NORMAL = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
_PLACES = np.arange(len(LEVELS))


@dataclass(frozen=True, eq=False)
class Row:
    """Each array has an item for each setting; that of `margins` has one for each of `LEVELS`.

    If the workload runs in a setting, quantiles of the log of its value are `centre + margins`.
    It cannot run with probability `fails`. A `fallback` rests on no measurement of the workload.
    With a `scale`, the workload is measured in rates. Its methods then take and give rates, each
    the scale over such a value, and a rate of 0 means that it cannot run.
    """

    settings: list[str]
    centre: np.ndarray
    margins: np.ndarray
    fails: np.ndarray
    measured: np.ndarray
    fallback: bool
    scale: float | None = None

    @property
    def value(self) -> np.ndarray:
        """The best estimate; inf where it probably cannot run."""
        return self._shown(self._value)

    @property
    def _value(self) -> np.ndarray:
        return np.where(self.fails > PARAMS.cannot_run, np.inf, np.exp(self.centre))

    def _shown(self, values: np.ndarray) -> np.ndarray:
        return self.scale / values if self.scale else values

    def quantile(self, level: float | np.ndarray) -> np.ndarray:
        """A quantile of the value, supposing that the workload runs."""
        return self._shown(self._quantile(1 - level if self.scale else level))

    def _quantile(self, level: float | np.ndarray) -> np.ndarray:
        place = np.interp(level, LEVELS, _PLACES)
        weights = np.maximum(1 - np.abs(_PLACES - np.reshape(place, (-1, 1))), 0)
        return np.exp(self.centre + (self.margins * weights).sum(axis=1))

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """The central 90% of the values that it takes if it runs, widened to hold `value`."""
        value = self._value
        best = np.where(self.fails == 1, np.inf, np.minimum(self._quantile(0.05), value))
        worst = np.maximum(self._quantile(0.95), value)
        return (self._shown(worst), self._shown(best)) if self.scale else (best, worst)

    def bound(self, confidence: float) -> np.ndarray:
        """What it runs and stays within at this confidence; inf if nothing is that sure."""
        level = confidence / np.maximum(1 - self.fails, 1e-9)
        sure = (level <= LEVELS[-1]) | (self.measured & (self.fails == 0))
        return self._shown(np.where(sure, self._quantile(level), np.inf))

    def chance(self, limit: float) -> np.ndarray:
        """The probability that it runs with a value of `limit` or better."""
        rooms = np.log(self._shown(np.array(limit))) - self.centre + 1e-12
        within = [
            np.interp(room, margins, LEVELS, left=0) if margins.any() else room >= 0
            for room, margins in zip(rooms, self.margins, strict=True)
        ]
        return (1 - self.fails) * np.array(within, float)

    def take(self, columns: np.ndarray, settings: list[str] | None = None) -> "Row":
        """Some settings by number, under new names if those are given."""
        return replace(
            self,
            settings=[self.settings[at] for at in columns] if settings is None else settings,
            centre=self.centre[columns],
            margins=self.margins[columns],
            fails=self.fails[columns],
            measured=self.measured[columns],
        )

    def times(self, other: "Row", settings: list[str]) -> "Row":
        """Each of these values times each of the other's, taking their errors as independent."""
        margins = add_margins(self.margins[:, None], other.margins)
        return Row(
            settings,
            np.add.outer(self.centre, other.centre).ravel(),
            margins.reshape(len(settings), -1),
            1 - np.outer(1 - self.fails, 1 - other.fails).ravel(),
            np.outer(self.measured, other.measured).ravel(),
            self.fallback or other.fallback,
        )

    def relative_to(self, column: int) -> "Row":
        """As ratios to the value in one setting."""
        margins = add_margins(self.margins, -self.margins[column, ::-1])
        margins[column] = 0
        return replace(self, centre=self.centre - self.centre[column], margins=margins)


def add_margins(*margins: np.ndarray) -> np.ndarray:
    """The margins of a sum of independent errors, which add in squares on either side."""
    total = sum(part * np.abs(part) for part in margins)
    return np.sign(total) * np.sqrt(np.abs(total))
