"""How a performance target becomes a configuration."""

from typing import Annotated

from pydantic import Field

from slackwater.core.settings.fields import Section, Share

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class AllocateSettings(Section):
    confidence: Share = Field(
        0.9, ge=0.5, le=0.995, description="How sure it must be that the target is met"
    )
    prices: dict[str, Positive] = Field(
        {}, description="One node's price by machine type; default: from the hosts table"
    )
    targets: dict[str, Positive] = Field(
        {}, description="Targets by workload, beside those of the workloads table"
    )
    service: bool = Field(
        False, description="Values are latencies, not run times, so they do not multiply the cost"
    )
