"""A trace's row of the `traces` table, as an object."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from slackwater.core.resources import RESOURCES

MemoryKind = Literal["held", "active", "unknown"]


@dataclass(frozen=True)
class TraceInfo:
    start_time: datetime | None = None
    end_time: datetime | None = None
    step_s: int | None = None
    workloads: int = 0
    readings: int = 0
    has_cpu: bool = False
    has_memory: bool = False
    has_gpu: bool = False
    memory_kind: MemoryKind = "unknown"
    normalised: bool = False
    real_dates: bool = True
    synthetic: bool = False
    credit: str | None = None
    timezone: str | None = None

    @property
    def resources(self) -> tuple[str, ...]:
        """The resources that have readings."""
        return tuple(name for name in RESOURCES if getattr(self, f"has_{name}"))
