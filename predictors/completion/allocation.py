"""From a performance target to the cheapest configuration that meets it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from slackwater.core.errors import InputError
from slackwater.predictors.completion.row import Row

_COUNTED = re.compile(r"(?:(.*?)\s*\*\s*)?(\d{1,9})(?:\.0+)?(?: ?[Nn]odes?)?")


def parse_setting(setting: str) -> tuple[str, int]:
    """The machine type and node count in `c4*8`, `c4` or a bare `8`, `8.0` or `8 nodes`."""
    match = _COUNTED.fullmatch(setting)
    return (match[1] or "", max(int(match[2]), 1)) if match else (setting, 1)


@dataclass(frozen=True)
class Configuration:
    """`bound` is the value at the asked confidence, and `chance` that of meeting the target."""

    setting: str
    machine: str
    nodes: int
    value: float
    bound: float
    chance: float
    cost: float
    meets: bool
    cannot_run: float


def ranked(
    row: Row,
    target: float,
    prices: Mapping[str, float] | None = None,
    confidence: float = 0.9,
    *,
    timed: bool = True,
) -> list[Configuration]:
    """Every priced setting: those that meet the target by cost, then the others, nearest first.

    `prices` gives one node's price by machine type; without them every node costs 1. If values
    are `timed`, the cost is price x nodes x value. If not, as for a latency or a rate, it is
    price x nodes.
    """
    if not 0 < target < np.inf:
        raise InputError(f"the target must be a number above zero, not {target}")
    if not 0 < confidence < 1:
        raise InputError(f"the confidence must lie between 0 and 100%, not {confidence:.0%}")
    values, bounds, chances = row.value, row.bound(confidence), row.chance(target)
    sign, timed = (-1, False) if row.scale else (1, timed)  # of rates, higher is better
    choices = []
    numbers = np.column_stack([values, bounds, chances, row.fails]).tolist()
    for setting, (value, bound, chance, fails) in zip(row.settings, numbers, strict=True):
        machine, nodes = parse_setting(setting)
        if prices is None or machine in prices:
            cost = (1 if prices is None else prices[machine]) * nodes * (value if timed else 1)
            meets = sign * (bound - target) <= target * 1e-9
            choices.append(
                Configuration(setting, machine, nodes, value, bound, chance, cost, meets, fails)
            )
    if not choices:
        machines = sorted({parse_setting(setting)[0] for setting in row.settings})
        raise InputError(f"no price is given for any measured machine: {', '.join(machines[:8])}")
    return sorted(
        choices,
        key=lambda c: (0, c.cost, sign * c.bound) if c.meets else (1, -c.chance, sign * c.value),
    )


def cheapest(
    row: Row, target: float, prices: Mapping[str, float] | None = None, confidence: float = 0.9
) -> Configuration:
    """The cheapest setting that meets the target or, with `meets` false, the nearest."""
    return ranked(row, target, prices, confidence)[0]
