"""The `[prometheus]` section. Settings are stored, so they name secrets and never hold them."""

import re
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field, field_validator, model_validator

from slackwater.core.settings.fields import Duration, Section
from slackwater.core.units import DAY, HOUR, MINUTE

_MATCHER = re.compile(
    r"""\s*(([A-Za-z_]\w*|"[^"\\\n]+")\s*(?:=~|!~|!=|=)\s*(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'))\s*(?:,|$)"""
)
_SECRET_HEADER = re.compile(r"auth|cookie|token|key|secret|password|jwt", re.IGNORECASE)


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("give the name of an environment variable, in capitals, not its value")
    return name


def _header(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        raise ValueError("a header's name has only letters, digits, _ and -")
    return name


Variable = Annotated[str, AfterValidator(_variable)]
Header = Annotated[str, AfterValidator(_header)]


def matchers(selector: str) -> list[tuple[str, str]]:
    """The label and the text of each matcher in `cluster="eu",namespace=~"shop.*"`."""
    text = selector.strip().removeprefix("{").removesuffix("}").strip()
    found, position = [], 0
    while position < len(text):
        if not (match := _MATCHER.match(text, position)):
            raise ValueError('write label matchers with quotes, such as cluster="eu",env!="dev"')
        found.append((match[2], match[1]))
        position = match.end()
    return found


class PrometheusSettings(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    history: Duration = Field(
        15 * DAY, gt=0, le=3650 * DAY, description="How far back the first fetch reaches"
    )
    end: datetime | None = Field(None, description="Fetch up to this time instead of now")
    lag: Duration = Field(2 * MINUTE, ge=0, description="How long samples may take to arrive")
    refetch: Duration = Field(
        HOUR, ge=0, le=7 * DAY, description="How much is fetched again, for samples that came late"
    )
    selector: str = Field("", description='Label matchers for every query, such as cluster="eu"')
    tenant: str | None = Field(None, description="Sent as X-Scope-OrgID and THANOS-TENANT")
    token_env: Variable | None = Field(None, description="Variable that holds a bearer token")
    token_file: str | None = Field(None, description="File that holds a bearer token")
    username: str | None = Field(None, description="The user, for basic authentication")
    password_env: Variable | None = Field(None, description="Variable that holds the password")
    password_file: str | None = Field(None, description="File that holds the password")
    headers: dict[Header, str] = Field({}, description="More headers, none of them secret")
    headers_env: dict[Header, Variable] = Field(
        {}, description="Secret headers, each with the variable that holds its value"
    )
    ca_file: str | None = Field(None, description="Certificates to trust, as PEM")
    cert_file: str | None = Field(None, description="A client certificate and its key, as PEM")
    timeout: Duration = Field(2 * MINUTE, gt=0, description="The longest that one query may take")
    retries: int = Field(5, ge=0, le=20, description="Further tries after a passing fault")
    allow_partial: bool = Field(False, description="Accept answers that may be incomplete")
    queries: dict[str, str] = Field({}, description="PromQL to use instead of ours, by signal")

    @field_validator("selector")
    @classmethod
    def _only_matchers(cls, selector: str) -> str:
        return ",".join(text for _, text in matchers(selector))

    @field_validator("end")
    @classmethod
    def _zoned(cls, end: datetime | None) -> datetime | None:
        return end.replace(tzinfo=UTC) if end and end.tzinfo is None else end

    @field_validator("headers")
    @classmethod
    def _not_secret(cls, headers: dict[str, str]) -> dict[str, str]:
        if secret := next(filter(_SECRET_HEADER.search, headers), None):
            raise ValueError(f"settings are stored, so give {secret} through headers_env")
        return headers

    @model_validator(mode="after")
    def _one_way_in(self) -> "PrometheusSettings":
        tokens = bool(self.token_env) + bool(self.token_file)
        passwords = bool(self.password_env) + bool(self.password_file)
        if tokens + passwords > 1:
            raise ValueError("give only one of token_env, token_file, password_env, password_file")
        if bool(self.username) != bool(passwords):
            raise ValueError("username goes with password_env or password_file")
        return self
