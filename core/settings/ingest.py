"""How a source is read."""

from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from slackwater.core.settings.fields import Duration, Section
from slackwater.core.trace import MemoryKind
from slackwater.core.units import DAY, HOUR


class IngestSettings(Section):
    format: str | None = Field(
        default=None, description="The reader to use; recognised if left out"
    )
    step: Duration = Field(default=300, description="Step of the trace's grid, such as 5m")
    memory_kind: MemoryKind | None = Field(
        default=None, description="What memory readings mean: held, active or unknown"
    )
    columns: str | None = Field(
        default=None,
        description="Your columns and rows, such as workload=pod,memory=mem:MiB,kind==app",
    )
    timezone: str = Field(default="UTC", description="Zone of the times that name none")
    dates: Literal["day-first", "month-first", "year-first"] | None = Field(
        default=None, description="How to read 01/02/24, where the file does not show it"
    )
    decimal: Literal["point", "comma"] | None = Field(
        default=None, description="The decimal mark, where the file does not show it"
    )
    axis: Literal["interference", "platform", "scale_up", "scale_out"] | None = Field(
        default=None,
        description="What a matrix of measurements varies, where the file does not say",
    )

    @field_validator("step")
    @classmethod
    def _tiles_hours(cls, step: int) -> int:
        if step <= 0 or DAY % step or (HOUR % step and step % HOUR):
            raise ValueError("the step must divide an hour, or be whole hours that divide a day")
        return step

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone; write one like Europe/Berlin") from None
