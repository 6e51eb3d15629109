"""The `[share]` section: fair shares of a trace's cluster."""

from pydantic import Field

from slackwater.core.settings.fields import Section


class ShareSettings(Section):
    policy: str = Field("tsf", description="tsf, drf, drfh, cdrf or cmmf[:resource=memory]")
    limit: int = Field(1500, ge=1, description="Most jobs to replay under the fair orders")
