"""How predictions for new workloads are judged."""

from pydantic import Field

from slackwater.core.settings.fields import Section, Share


class ArrivalSettings(Section):
    threshold: Share = Field(
        0.6, ge=0, le=1, description="Confidence under which an answer is not to be relied on"
    )
