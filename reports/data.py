"""What a page may draw on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.resources import RESOURCES
from slackwater.core.settings import Settings
from slackwater.core.settings.plan import PlanSettings
from slackwater.core.trace import TraceInfo
from slackwater.core.units import DAY, GIB, HOUR

RESOURCE_NAMES = {name: r.label[0].upper() + r.label[1:] for name, r in RESOURCES.items()}


def format_amount(amount: float) -> str:
    """Whole numbers from ten up, and two decimals below."""
    return f"{amount:,.{0 if amount >= 10 else 2}f}"


@dataclass(frozen=True)
class ReportData:
    """One trace's tables and results.

    `table(TABLE)` gives an input or a result; for one that several steps write, such as `scores`,
    add the step's name. `metadata("plan")` gives a step's metadata, and `fleet(columns,
    workloads=[...])` some readings. Each raises `NotApplicable` if its step was skipped.
    """

    trace: str
    info: TraceInfo
    table: Callable[..., pl.DataFrame]
    metadata: Callable[[str], dict[str, Any]]
    fleet: Callable[..., Fleet]
    plan_settings: PlanSettings = field(default_factory=lambda: Settings()[PlanSettings])

    @property
    def time_title(self) -> str:
        return "Time (UTC)" if self.info.real_dates else "Days since the trace began"

    def time_axis(self, times: pl.Series) -> pl.Series:
        """Times for an axis titled `time_title`. Where dates are not real, they are not shown."""
        if self.info.real_dates or self.info.start_time is None:
            return times
        return (times - self.info.start_time).dt.total_seconds() / DAY

    def with_gaps(self, hourly: pl.DataFrame) -> pl.DataFrame:
        """Sorted rows, with an empty one for each missing hour, so that lines break there."""
        return hourly.upsample("time", every=f"{max(self.info.step_s or 0, HOUR)}s")

    def unit(self, resource: str) -> tuple[str, float]:
        """The unit in which to show a resource, and what to divide its amounts by."""
        declared = RESOURCES[resource]
        if self.info.normalised and not declared.whole_devices:
            return "normalised units", 1
        return ("GiB", GIB) if declared.unit == "bytes" else (declared.unit, 1)
