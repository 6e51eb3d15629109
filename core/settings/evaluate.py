"""Settings of `slackwater evaluate`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, computed_field, field_validator

from slackwater.core.hosts import HostType, parse_host
from slackwater.core.plugins import code_of
from slackwater.core.settings.fields import Duration, Section, Share

Part = Literal["all", "services", "jobs", "measured"]
MAX_HOSTS = 100_000
_several = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value,))


class EvaluateSettings(Section):
    policy: Annotated[tuple[str, ...], _several] = Field(
        (), description="Policies such as easy+rigid+requests; none gives a quick survey"
    )
    host: Annotated[tuple[str, ...], _several] = Field(
        (), description="Host types such as cpu=64,memory=512Gi; by default the trace's hosts"
    )
    hosts: int | None = Field(None, ge=1, le=MAX_HOSTS, description="Number of hosts of each type")
    part: Part | None = Field(
        None, description="Replay all workloads, or only services, jobs or measured workloads"
    )
    load: Annotated[tuple[Annotated[float, Field(ge=0.01, le=100)], ...], _several] = Field(
        (), max_length=50, description="Load factors to sweep; by default the trace as recorded"
    )
    seeds: int | None = Field(
        None, ge=1, le=100, description="Replays of each policy: 5, or 3 to 5 in the survey"
    )
    train: Share | None = Field(
        None,
        ge=0,
        lt=1,
        description="Share that only trains: by default half the jobs, or all but a week",
    )
    warm_up: Share = Field(0.05, ge=0, lt=1, description="Share of the replayed jobs not scored")
    jitter: Duration = Field(
        60, ge=0, description="Longest delay of an arrival in every seed but the first"
    )
    limit: int | None = Field(
        None, ge=1, description="Most jobs, and most services, to replay; the survey sets its own"
    )
    probes: int = Field(2, ge=1, description="Measurements of a new workload on each axis")
    bounds: bool = Field(
        True, description="Also replay each policy with no predictions and with perfect ones"
    )

    @field_validator("host")
    @classmethod
    def _readable(cls, texts: Any) -> Any:
        for text in texts:
            parse_host(text)
        return texts

    @computed_field
    def policy_code(self) -> str:
        """Makes results stale when a user edits their own policy."""
        return code_of(self.policy)

    @property
    def host_types(self) -> list[HostType]:
        return [parse_host(text) for text in self.host]
