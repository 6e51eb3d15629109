"""The TOML file that lists what to measure."""

import os
import shlex
import socket
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from slackwater.core.errors import InputError
from slackwater.core.settings.fields import Section, Share
from slackwater.core.units import parse_duration
from slackwater.predictors.completion.parameters import PARAMS

_SHELL_WORDS = {"|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1"}


def _words(command: Any) -> Any:
    if not isinstance(command, str):
        return command
    words = shlex.split(command)
    if _SHELL_WORDS.intersection(words):
        raise ValueError('no shell runs the command; for one, write ["sh", "-c", "..."]')
    return words


def _seconds(limit: Any) -> Any:
    return parse_duration(limit) if isinstance(limit, str) else limit


Command = Annotated[list[str], BeforeValidator(_words), Field(min_length=1)]


class Spec(Section):
    workloads: dict[Annotated[str, Field(min_length=1)], Command] = Field(min_length=1)
    repeats: int = Field(3, ge=1, le=1000)
    time_limit: Annotated[float, BeforeValidator(_seconds)] = Field(600, gt=0, le=7 * 86_400)
    platform: str = Field(default_factory=socket.gethostname, min_length=1)
    pairs: Literal["advised", "adaptive", "all", "none"] = "advised"
    probes: int = Field(2, ge=1)
    tolerance: Share = Field(PARAMS.tolerance, ge=0, lt=1)
    max_pairs: int | None = Field(None, ge=1)
    cpus: tuple[int, ...] = ()
    cores: tuple[Annotated[int, Field(ge=1)], ...] = ()

    @property
    def usable_cpus(self) -> list[int]:
        return sorted(set(self.cpus) or os.sched_getaffinity(0))

    @model_validator(mode="after")
    def _fits_this_machine(self) -> "Spec":
        if not (self.cpus or self.cores):
            return self
        if not hasattr(os, "sched_setaffinity"):
            raise ValueError("cpus and cores need Linux")
        if not set(self.cpus) <= (allowed := os.sched_getaffinity(0)):
            raise ValueError(f"cpus must be among {sorted(allowed)}")
        if max(self.cores, default=0) > len(self.usable_cpus):
            raise ValueError(f"cores can be at most {len(self.usable_cpus)} here")
        return self


def read_spec(path: Path) -> Spec:
    try:
        return Spec.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        place, cause = Spec.explain(error)
        raise InputError.at(path, f"{'.'.join(place)}: {cause}" if place else cause) from None
    except OSError as error:
        raise InputError.at(path, error.strerror or str(error)) from None
    except ValueError as error:
        raise InputError.at(path, str(error)) from None
