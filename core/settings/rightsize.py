"""The `[rightsize]` section: what advice may change."""

from pydantic import BaseModel, ConfigDict, Field, model_validator

from slackwater.core.resources import DIVISIBLE
from slackwater.core.settings.fields import Duration, Quantity, Section, Share
from slackwater.core.units import DAY, WEEK


class Override(BaseModel):
    """What holds for the workloads or owners that match one pattern."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    skip: bool | None = None
    lower_limits: bool | None = None
    autoscaled: bool | None = None
    cpu_min: Quantity | None = Field(None, gt=0)
    cpu_max: Quantity | None = Field(None, gt=0)
    memory_min: Quantity | None = Field(None, gt=0)
    memory_max: Quantity | None = Field(None, gt=0)

    def bounds(self, resource: str) -> tuple[float | None, float | None]:
        return getattr(self, f"{resource}_min"), getattr(self, f"{resource}_max")

    @model_validator(mode="after")
    def _ordered(self) -> "Override":
        for resource in DIVISIBLE:
            least, most = self.bounds(resource)
            if least and most and least > most:
                raise ValueError(f"{resource}_min is above {resource}_max")
        return self


class RightsizeSettings(Section):
    lower_limits: bool = Field(False, description="Also lower limits, and set missing memory ones")
    min_change: Share = Field(
        0.1, ge=0, lt=1, description="Smaller changes are held back, unless safety needs them"
    )
    history: Duration = Field(
        13 * WEEK, ge=3 * DAY, description="How far back a peak or a kill counts"
    )
    overrides: dict[str, Override] = Field(
        {},
        description="By pattern of workload or owner: skip, lower_limits, autoscaled, cpu_min, "
        "cpu_max, memory_min and memory_max",
    )
