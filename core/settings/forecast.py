"""The `[forecast]` section: what to forecast, how far ahead, and with which models."""

from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from slackwater.core.resources import RESOURCES
from slackwater.core.settings.fields import Duration, Section, Share
from slackwater.core.trace import TraceInfo
from slackwater.core.units import DAY, HOUR, WEEK, format_duration

SHORT_RANGE_S, LONGEST_HORIZON_S = 4 * WEEK, 731 * DAY
DEFAULT_QUANTILES = (0.5, 0.9, 0.95, 0.99)
MAX_QUANTILES, MIN_TAIL = 99, 0.001
PERIOD_HOURS = {"hour": 1, "day": DAY // HOUR, "week": WEEK // HOUR}
# Plans, policies and bundles read hourly peaks at the default quantiles, whatever these say.
CUSTOM_FIELDS = frozenset({"quantiles", "per", "of"})


class ForecastSettings(Section):
    horizon: Duration = Field(DAY, description="How far ahead to forecast, from 1h to 2y")
    quantiles: tuple[Share, ...] = Field(
        DEFAULT_QUANTILES, description="The quantiles to forecast, from 0.001 to 0.999"
    )
    per: Literal["hour", "day", "week"] = Field("hour", description="The period of each row")
    of: Literal["peak", "mean"] = Field(
        "peak", description="Forecast each period's highest reading, or its mean"
    )
    timezone: str | None = Field(
        None, description="Zone of days, weekends and month ends; by default the trace's, or UTC"
    )
    model: str = Field("auto", description="auto blends models by backtest; or name one")
    resource: str = Field("all", description=f"What to forecast: all, {', '.join(RESOURCES)}")
    candidates: tuple[str, ...] = Field(
        ("mixture",), min_length=1, description="Models that auto may blend with the baselines"
    )
    total_candidates: tuple[str, ...] = Field(
        ("periodic", "statsmodels"),
        description="Further models that auto may use for the fleet and the largest tenants",
    )
    large_tenants: int = Field(2, ge=0, description="How many tenants count as the largest")
    folds: int = Field(
        7,
        ge=1,
        le=60,
        description="Past origins in the backtest, at most; twice that for large totals",
    )

    @property
    def period_hours(self) -> int:
        return PERIOD_HOURS[self.per]

    @property
    def hours(self) -> int:
        """The horizon, rounded up to whole periods."""
        return -(-self.horizon // (self.period_hours * HOUR)) * self.period_hours

    @property
    def is_long_range(self) -> bool:
        return self.hours * HOUR > SHORT_RANGE_S

    @property
    def is_standard(self) -> bool:
        """Whether it asks for hourly peaks at the default quantiles."""
        return (self.quantiles, self.per, self.of) == (DEFAULT_QUANTILES, "hour", "peak")

    def zone(self, info: TraceInfo) -> str:
        return self.timezone or info.timezone or "UTC"

    @field_validator("resource")
    @classmethod
    def _declared(cls, resource: str) -> str:
        if resource not in ("all", *RESOURCES):
            raise ValueError(f"it must be one of all, {', '.join(RESOURCES)}, not {resource!r}")
        return resource

    @field_validator("horizon")
    @classmethod
    def _within_reach(cls, horizon: int) -> int:
        if not HOUR <= horizon <= LONGEST_HORIZON_S:
            raise ValueError(f"it must be from 1h to 2y, not {format_duration(horizon)}")
        return horizon

    @field_validator("quantiles", mode="before")
    @classmethod
    def _as_list(cls, given: object) -> object:
        if isinstance(given, str):
            return given.split(",")
        return [given] if isinstance(given, int | float) else given

    @field_validator("quantiles")
    @classmethod
    def _distinct_levels(cls, given: tuple[float, ...]) -> tuple[float, ...]:
        levels = sorted({round(level, 6) for level in given})
        if not 1 <= len(levels) <= MAX_QUANTILES:
            raise ValueError(f"give from 1 to {MAX_QUANTILES} quantiles, not {len(levels)}")
        for level in levels:
            if not MIN_TAIL <= level <= 1 - MIN_TAIL:
                raise ValueError(f"each must be from {MIN_TAIL} to {1 - MIN_TAIL}, not {level:g}")
        return tuple(levels)

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone; write one like Europe/Berlin") from None
