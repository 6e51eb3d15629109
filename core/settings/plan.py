"""The `[plan]` section: the question that a capacity plan answers."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, computed_field, field_validator

from slackwater.core.hosts import HostType, parse_host
from slackwater.core.plugins import code_of
from slackwater.core.settings.fields import Duration, Section, Share
from slackwater.core.units import HOUR, format_share

HIGHEST_RISK = 0.5


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | float | int) else value


class PlanSettings(Section):
    host: Annotated[tuple[str, ...], BeforeValidator(_listed)] = Field(
        (), description="Host types, such as cpu=64,memory=512Gi; default: the hosts table"
    )
    risk: Share = Field(0.01, description="Highest share of host time in overload, such as 1%")
    hosts: int | None = Field(
        None, ge=1, le=100_000, description="Plan on this many hosts, whatever the risk"
    )
    horizon: Duration = Field(7 * 24 * HOUR, description="How long the plan must hold, such as 7d")
    policy: str | None = Field(
        None, description="How workloads are sized; default: joint, unless a rule beats it"
    )
    arrivals: bool = Field(True, description="Keep room for workloads that are yet to come")
    spare: int = Field(0, ge=0, le=1000, description="Hosts that may fail")
    moves: int | None = Field(
        None, ge=0, description="Start from today's placement, and move at most this many"
    )
    replicas_per_host: int | None = Field(
        None,
        ge=0,
        description="Most of one owner on a host, 0 for any; default: one, or a tenth of many",
    )
    requests: Literal["current", "advice"] | None = Field(
        None, description="Requests that must also fit each host: current, or rightsize's advice"
    )
    max_slowdown: float | None = Field(
        None, ge=1, description="Keep apart pairs that may slow each other more, such as 1.2"
    )
    growth: Annotated[
        tuple[Annotated[Share, Field(gt=0, le=10)], ...], BeforeValidator(_listed)
    ] = Field((), description="Rates of growth a year to show host counts for, such as 10%")
    quarters: int = Field(4, ge=1, le=20, description="How far ahead growth is shown")

    @computed_field
    def policy_code(self) -> str:
        """Makes results stale when a user edits their own policy."""
        return code_of([self.policy] if self.policy else [])

    @property
    def host_types(self) -> tuple[HostType, ...]:
        return tuple(map(parse_host, self.host))

    @field_validator("host")
    @classmethod
    def _readable(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        names = [name for text in texts if (name := parse_host(text).name)]
        if len(set(names)) < len(names):
            raise ValueError("two host types have the same name")
        return texts

    @field_validator("risk")
    @classmethod
    def _possible(cls, risk: float) -> float:
        if not risk > 0:
            raise ValueError(
                "no history can show a risk of 0%; give a small one such as 0.1%, "
                "or reserve in full with the request policy"
            )
        if risk > HIGHEST_RISK:
            raise ValueError(
                f"{format_share(risk)} is no risk to plan for: it is the share of host time "
                f"in overload, and at most {format_share(HIGHEST_RISK)}"
            )
        return risk

    @field_validator("horizon")
    @classmethod
    def _long_enough(cls, horizon: int) -> int:
        if horizon < HOUR:
            raise ValueError("a plan must hold for at least 1h")
        return horizon
