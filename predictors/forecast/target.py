"""What a forecast is asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from slackwater.core.settings.forecast import DEFAULT_QUANTILES, ForecastSettings
from slackwater.core.tables.forecasts import quantile_name
from slackwater.core.trace import TraceInfo


@dataclass(frozen=True)
class Target:
    """The quantiles `asked` of the peak or mean of each `period` of so many hours.

    Days and weekends are those of `zone`. Month ends are known only with `real_dates`.
    """

    asked: tuple[float, ...] = DEFAULT_QUANTILES
    period: int = 1
    of: Literal["peak", "mean"] = "peak"
    zone: str = "UTC"
    real_dates: bool = True

    @classmethod
    def from_settings(cls, settings: ForecastSettings, info: TraceInfo) -> "Target":
        zone = settings.zone(info)
        return cls(settings.quantiles, settings.period_hours, settings.of, zone, info.real_dates)

    @cached_property
    def _levels(self) -> list[float]:
        return sorted({*self.asked, *DEFAULT_QUANTILES})

    @cached_property
    def levels(self) -> np.ndarray:
        """What models answer: those asked, and the default ones, by which spread is measured."""
        return np.array(self._levels, np.float32)

    @property
    def names(self) -> list[str]:
        return [quantile_name(level) for level in self._levels]

    def positions(self, levels: tuple[float, ...]) -> list[int]:
        return [self._levels.index(level) for level in levels]

    def column(self, resource: str) -> str:
        return f"{resource}_max" if self.of == "peak" else resource

    def leads(self, hours: int) -> np.ndarray:
        """The last hour of each whole period within `hours`; the first hour ahead is 0."""
        return np.arange(self.period - 1, hours, self.period)


STANDARD = Target()
