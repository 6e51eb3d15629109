"""A type of host, from text such as `cpu=64,memory=512Gi,workloads=110`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from slackwater.core.errors import InputError
from slackwater.core.key_values import parse_key_values, whole_number
from slackwater.core.units import GIB, format_bytes, parse_quantity

EXAMPLE = "cpu=64,memory=512Gi,workloads=110"


@dataclass(frozen=True)
class HostType:
    """What one host offers. `memory` is None if it was not given, and infinite for `any`."""

    cpu: float
    memory: float | None = None
    workloads: int | None = None
    gpu: float = 0.0
    price: float | None = None
    labels: frozenset[str] = frozenset()
    count: int | None = None
    name: str | None = None
    pool: str | None = None

    def describe(self, normalised: bool = False) -> str:
        """`64 cores and 512 GiB`; a normalised trace has relative amounts and no units."""
        parts = []
        if math.isfinite(self.cpu):
            parts.append(f"{self.cpu:g} {'CPU units' if normalised else 'cores'}")
        if self.memory is not None and math.isfinite(self.memory):
            parts.append(
                f"{self.memory:g} memory units" if normalised else format_bytes(self.memory)
            )
        size = " and ".join(parts) or "any size"
        return f"{size}, at most {self.workloads} workloads" if self.workloads else size


def assumed_host(normalised: bool) -> HostType:
    """The host to think in when none is given. Normalised amounts are shares of one machine."""
    return HostType(cpu=1.0, memory=1.0) if normalised else HostType(cpu=64, memory=512 * GIB)


def split_labels(text: str | None) -> frozenset[str]:
    """The labels in `ssd|gpu`."""
    return frozenset(label.strip() for label in (text or "").split("|")) - {""}


def _capacity(text: str) -> float:
    amount = math.inf if text.lower() == "any" else parse_quantity(text)
    if amount <= 0:
        raise InputError("it must be above zero")
    return amount


_FIELDS: dict[str, Callable[[str], Any]] = {
    "cpu": _capacity,
    "memory": _capacity,
    "workloads": whole_number,
    "gpu": parse_quantity,
    "price": _capacity,
    "labels": split_labels,
    "count": whole_number,
    "name": str,
    "pool": str,
}


def parse_host(text: str) -> HostType:
    """The host type in `cpu=64[,memory=512Gi,workloads=110,gpu=8,price=9,labels=a|b,...]`."""
    given = parse_key_values("host", text, _FIELDS, EXAMPLE)
    if "cpu" not in given:
        raise InputError(f"host {text!r}: cpu is missing; write one like {EXAMPLE}")
    if given.get("price") == math.inf:
        raise InputError(f"host {text!r}: price must be a number")
    return HostType(**given)
