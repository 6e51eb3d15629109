"""When hosts run out, and what to order. Arrays have an entry for today and each coming day."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from slackwater.core.events import Event
from slackwater.core.units import DAY


@dataclass(frozen=True)
class Order:
    """Days count from today. `arrives` is after `needed` if the order is late."""

    placed: int
    needed: int
    arrives: int
    hosts: int


def still_owned(own: int, retirements: Sequence[Event], origin_s: int, days: int) -> np.ndarray:
    owned = np.full(days + 1, own)
    for event in retirements:
        owned[max(event.after_s(origin_s) // DAY, 0) :] -= event.hosts
    return owned.clip(0)


def first_short_day(needed: np.ndarray, owned: np.ndarray) -> int | None:
    return int(short[0]) if len(short := np.flatnonzero(needed > owned)) else None


def orders(needed: np.ndarray, owned: np.ndarray, lead: int, every: int) -> Iterator[Order]:
    """Each is placed as late as it can be, and is enough for `every` days from its arrival."""
    short, start = needed - owned, 0
    while (day := first_short_day(short[start:], np.zeros(1))) is not None:
        day += start
        arrives = max(day, lead)
        start = arrives + every
        # What is short only before any order could arrive cannot be helped.
        if (hosts := int(short[min(arrives, len(short) - 1) : start].max())) > 0:
            yield Order(arrives - lead, day, arrives, hosts)
            short = short - hosts
