"""What a user knows is coming, from text such as `date=2025-09-01,cpu=400,name=search`."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any

from slackwater.core.errors import InputError
from slackwater.core.key_values import parse_key_values, whole_number
from slackwater.core.resources import RESOURCES
from slackwater.core.units import parse_duration, parse_quantity

PROJECT, RETIREMENT = "date=2025-09-01,cpu=400,memory=2Ti", "date=2025-09-01,hosts=10"


@dataclass(frozen=True)
class Event:
    """`when` is a date, or the seconds from the end of the trace."""

    text: str
    when: datetime | int
    hosts: int
    amounts: Mapping[str, float]

    def after_s(self, origin_s: int) -> int:
        return self.when if isinstance(self.when, int) else int(self.when.timestamp()) - origin_s


def parse_project(text: str) -> Event:
    """Demand that arrives on a date and stays."""
    return _event(
        "project", text, {**dict.fromkeys(RESOURCES, parse_quantity), "name": str}, PROJECT
    )


def parse_retirement(text: str) -> Event:
    """Hosts that go on a date."""
    return _event("retirement", text, {}, RETIREMENT)


def _event(what: str, text: str, more: Mapping[str, Callable[[str], Any]], example: str) -> Event:
    given = parse_key_values(what, text, {"date": _when, "hosts": whole_number, **more}, example)
    amounts = {name: given[name] for name in RESOURCES if name in given}
    if "date" not in given or not (amounts or "hosts" in given):
        raise InputError(f"{what} {text!r} needs a date and an amount; write it like {example}")
    return Event(text, given["date"], given.get("hosts", 0), amounts)


def _when(text: str) -> datetime | int:
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), time(), UTC)
    with suppress(InputError):
        return parse_duration(text)
    raise InputError(f"{text!r} is neither a date like 2025-09-01 nor a time from now like 6mo")
