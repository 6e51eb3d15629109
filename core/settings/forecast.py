"""The `[forecast]` section: how far ahead to look, and with which models."""

from pydantic import Field, field_validator

from slackwater.core.resources import RESOURCES
from slackwater.core.settings.fields import Duration, Section
from slackwater.core.units import DAY, HOUR, WEEK, format_duration

LONGEST_HORIZON_S = 4 * WEEK


class ForecastSettings(Section):
    horizon: Duration = Field(DAY, description="How far ahead to forecast, from 1h to 4w")
    model: str = Field("auto", description="auto blends models by backtest; or name one")
    resource: str = Field("all", description=f"What to forecast: all, {', '.join(RESOURCES)}")
    candidates: tuple[str, ...] = Field(
        ("mixture",), min_length=1, description="Models that auto may blend with the baselines"
    )
    total_candidates: tuple[str, ...] = Field(
        ("periodic", "statsmodels", "prophet"),
        description="Further models that auto may use for the fleet and the largest tenants",
    )
    large_tenants: int = Field(2, ge=0, description="How many tenants count as the largest")
    folds: int = Field(7, ge=1, le=60, description="Past origins in the backtest, at most")

    @property
    def hours(self) -> int:
        return -(-self.horizon // HOUR)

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
            raise ValueError(f"it must be from 1h to 4w, not {format_duration(horizon)}")
        return horizon
