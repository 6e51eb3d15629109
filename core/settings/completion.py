"""How performance matrices are completed."""

from pydantic import Field

from slackwater.core.settings.fields import Section


class CompletionSettings(Section):
    model: str = Field("auto", description="The completion model; auto blends them by backtest")
