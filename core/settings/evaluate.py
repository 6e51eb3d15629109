"""Settings of `slackwater evaluate`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field, computed_field, field_validator

from slackwater.core.errors import InputError
from slackwater.core.fingerprint import fingerprint
from slackwater.core.hosts import HostType, parse_host
from slackwater.core.plugins import code_of
from slackwater.core.settings.fields import Duration, Section, Share
from slackwater.core.units import DAY, MIB, MINUTE

Part = Literal["all", "services", "jobs", "measured"]
MAX_HOSTS = 100_000
_several = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value,))
_ADDED = re.compile(r"(?:(.+)=)?\s*([+-]?\d{1,6})((?:\.\d+)?%)?")
_MAX_CONF_BYTES = 16 * MIB


class Added(NamedTuple):
    """So many hosts, or that share more, of those with a label or of all."""

    label: str | None
    amount: float
    is_share: bool

    @classmethod
    def parse(cls, text: str) -> "Added":
        if not (match := _ADDED.fullmatch(text.strip())):
            raise InputError(f"cannot read {text!r}; write one like 20%, -10%, 8 or gpu=4")
        label, whole, percent = match.groups()
        amount = float(whole + percent[:-1]) / 100 if percent else int(whole)
        return cls(label and label.strip(), amount, bool(percent))


class EvaluateSettings(Section):
    policy: Annotated[tuple[str, ...], _several] = Field(
        (), description="Policies such as easy+rigid+requests; none gives a quick survey"
    )
    host: Annotated[tuple[str, ...], _several] = Field(
        (), description="Host types such as cpu=64,memory=512Gi; by default the trace's hosts"
    )
    hosts: int | None = Field(None, ge=1, le=MAX_HOSTS, description="Number of hosts of each type")
    add_hosts: Annotated[tuple[Annotated[str, BeforeValidator(str)], ...], _several] = Field(
        (), description="A what-if: hosts to add, such as 20%, -10%, 8, or gpu=4 for one partition"
    )
    slurm_conf: Annotated[str, BeforeValidator(str)] | None = Field(
        None, description="The site's slurm.conf, whose options the policy slurm then has"
    )
    part: Part | None = Field(
        None, description="Replay all workloads, or only services, jobs or measured workloads"
    )
    load: Annotated[tuple[Annotated[float, Field(ge=0.01, le=100)], ...], _several] = Field(
        (), max_length=50, description="Load factors to sweep; by default the trace as recorded"
    )
    seeds: int | None = Field(
        None, ge=1, le=100, description="Replays of each policy: 5, or 1 to 5 in the survey"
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
    resize_cost: Duration = Field(
        30, ge=0, le=DAY, description="How long a job stands still when it grows or shrinks"
    )
    move_cost: Duration = Field(
        2 * MINUTE,
        ge=0,
        le=DAY,
        description="How long it stands still when it moves to other hosts",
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

    @field_validator("add_hosts")
    @classmethod
    def _amounts(cls, texts: Any) -> Any:
        for text in texts:
            Added.parse(text)
        return texts

    def read_slurm_conf(self) -> str:
        assert self.slurm_conf is not None
        path = Path(self.slurm_conf).expanduser()
        try:
            if not path.is_file() or path.stat().st_size > _MAX_CONF_BYTES:
                raise InputError.at(path, "there is no slurm.conf here")
            return path.read_text("utf-8-sig", "replace")
        except OSError as error:
            raise InputError.at(path, error.strerror or str(error)) from None

    @computed_field
    def policy_code(self) -> str:
        """Makes results stale when a user edits their own policy, or their slurm.conf."""
        conf = ""
        with suppress(InputError):  # the replay says what is wrong with it
            conf = self.read_slurm_conf() if self.slurm_conf else ""
        return fingerprint(code_of(self.policy), conf)

    @property
    def host_types(self) -> list[HostType]:
        return [parse_host(text) for text in self.host]
