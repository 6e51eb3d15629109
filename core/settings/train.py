"""The `[train]` section: how DeepPlace learns."""

from typing import Annotated

from pydantic import Field

from slackwater.core.settings.fields import Section

Weight = Annotated[float, Field(ge=0, le=1e6)]


class TrainSettings(Section):
    iterations: int = Field(200, ge=1, le=1_000_000, description="Updates of the weights")
    seed: int = Field(0, ge=0, description="Seed of the first weights and of the episodes")
    contention: Weight = Field(1.0, description="Weight of neighbours being busy together")
    over_utilization: Weight = Field(20.0, description="Weight of demand above capacity")
    under_utilization: Weight = Field(0.01, description="Weight of unused cores on hosts in use")
