"""Durations, shares and quantities, from the text that people type and back."""

import math
import re
from collections.abc import Sequence

from slackwater.core.errors import InputError

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800
YEAR = 31_557_600  # 365.25 days
MONTH = YEAR // 12
KIB, MIB, GIB, TIB = 2**10, 2**20, 2**30, 2**40

SECONDS = {
    "s": 1,
    "m": MINUTE,
    "min": MINUTE,
    "h": HOUR,
    "d": DAY,
    "w": WEEK,
    "mo": MONTH,
    "y": YEAR,
}
_BINARY = {f"{letter}i": 1024.0 ** (power + 1) for power, letter in enumerate("KMGTP")}
_DECIMAL = {letter: 1000.0 ** (power + 1) for power, letter in enumerate("KMGTP")} | {"k": 1e3}
_BYTES = _BINARY | _DECIMAL
# Kubernetes' suffixes, and the same with a closing B.
QUANTITY_SUFFIXES = (
    {"": 1.0, "B": 1.0, "n": 1e-9, "u": 1e-6, "m": 1e-3}
    | _BYTES
    | {f"{suffix}B": factor for suffix, factor in _BYTES.items()}
)
_AMOUNT = re.compile(r"\s*((?:\d{1,20}(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,2})?)\s*([a-zA-Z%]*)\s*")


def _split(text: str) -> tuple[float, str | None]:
    match = _AMOUNT.fullmatch(text)
    return (float(match[1]), match[2]) if match else (math.nan, None)


def parse_duration(value: str | float) -> int:
    """Seconds in `90s`, `5m`, `24h`, `7d`, `2w`, `6mo` or `1y`. A Python number is seconds."""
    if not isinstance(value, str):
        return round(value)
    amount, unit = _split(value.lower())
    if unit not in SECONDS:
        raise InputError(f"{value!r} is not a duration; write one like 90s, 5m, 24h, 7d, 2w or 6mo")
    return round(amount * SECONDS[unit])


def parse_share(value: str | float) -> float:
    """The fraction in `1%` or `0.01`. A bare 1 or more could be either, and is refused."""
    amount, unit = _split(str(value))
    if unit == "%":
        return amount / 100
    if unit != "":
        raise InputError(f"{value!r} is not a share; write one like 1% or 0.01")
    if amount >= 1 and isinstance(value, str | int):
        raise InputError(f"{value!r} is ambiguous; write {value}% for a percentage")
    return amount


def parse_quantity(value: str | float) -> float:
    """Cores or bytes in a Kubernetes-style quantity: `4`, `250m`, `512Mi`, `2GB`."""
    amount, unit = _split(str(value))
    if unit not in QUANTITY_SUFFIXES:
        raise InputError(f"{value!r} is not a quantity; write one like 4, 250m or 512Gi")
    return amount * QUANTITY_SUFFIXES[unit]


def format_duration(seconds: float) -> str:
    """`45 s`, `30 min`, `24 h`, `7 days`, `12 months`."""
    if seconds > MONTH and not seconds % MONTH:
        return f"{seconds // MONTH:.0f} months"
    if seconds >= 2 * DAY:
        return f"{round(seconds / DAY, 1):g} days"
    for size, name in ((HOUR, "h"), (MINUTE, "min")):
        if seconds >= size:
            return f"{round(seconds / size, 1):g} {name}"
    return f"{round(seconds, 1):g} s"


def format_bytes(amount: float) -> str:
    """`512 MiB`, `1.5 TiB`."""
    for size, name in ((TIB, "TiB"), (GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")):
        if abs(amount) >= size:
            return f"{round(amount / size, 1):g} {name}"
    return f"{amount:.0f} B"


def format_share(share: float) -> str:
    """`37%`, `1.2%`, `0.034%`: a small share never rounds to nothing."""
    percent = 100 * share
    if 0 < percent < 0.001:
        return "<0.001%"
    return f"{percent:.0f}%" if abs(percent) >= 10 else f"{float(f'{percent:.2g}'):g}%"


def counted(count: int, noun: str = "host") -> str:
    """`1 host`, `1,200 hosts`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(parts: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
