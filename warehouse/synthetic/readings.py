"""A synthetic fleet, as awkward as real ones, whose truth is known."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl

from slackwater.core.schema import TIME
from slackwater.core.units import DAY, GIB, HOUR, MINUTE, WEEK

START = datetime(2025, 3, 3, tzinfo=UTC)  # a Monday
DAYS = 21
STEP_S = 5 * MINUTE
TENANTS = ("shop", "search", "payments", "analytics", "platform", "research")
# Each kind's name for its workloads, and its share of the fleet.
KINDS = {
    "daily": ("web", 0.2),
    "weekly": ("office", 0.1),
    "pulse": ("cron", 0.15),
    "group": ("batch", 0.18),
    "bursty": ("build", 0.1),
    "steady": ("cache", 0.1),
    "trending": ("index", 0.05),
    "idle": ("spare", 0.12),
}
_PULSE_PERIODS_S = (30 * MINUTE, HOUR, 97 * MINUTE, 6 * HOUR, DAY)
_GROUPS = 3


@dataclass(frozen=True)
class SyntheticFleet:
    """`truth` has each workload's kind, and its period_s or burst group if it has one."""

    readings: pl.DataFrame
    truth: pl.DataFrame


def generate(seed: int) -> pl.DataFrame:
    return synthetic_fleet(seed).readings


def synthetic_fleet(seed: int = 0, workloads: int = 150, days: int = DAYS) -> SyntheticFleet:
    rng = np.random.default_rng(seed)
    seconds = np.arange(0, days * DAY, STEP_S)
    bursts = [_bursts(rng, len(seconds), 4 * HOUR, 20 * HOUR) for _ in range(_GROUPS)]
    outage = int(0.4 * len(seconds))
    monitored = (seconds < seconds[outage]) | (seconds >= seconds[outage] + 2 * HOUR)
    shares = np.cumsum([share for _, share in KINDS.values()])
    frames, truth = [], []
    sizes: dict[str, tuple[float, float]] = {}
    for number in range(workloads):
        kind = list(KINDS)[np.searchsorted(shares, (number + 0.5) / workloads)]
        group = number % _GROUPS if kind == "group" else None
        level, period_s = _level(kind, rng, seconds, bursts[group or 0])
        name = f"{KINDS[kind][0]}-{number:03}"
        tenant = TENANTS[number % len(TENANTS) if group is None else group]
        # Web servers come in pairs of replicas.
        owner = f"web-pair-{number // 2:02}" if kind == "daily" else None
        size = sizes.setdefault(owner or name, _size(rng))
        frame = _readings(rng, seconds, level, *size).with_columns(
            workload=pl.lit(name), tenant=pl.lit(tenant), owner=pl.lit(owner, pl.String)
        )
        frames.append(frame.filter(monitored & _lifetime(rng, len(seconds))))
        truth.append({"workload": name, "kind": kind, "period_s": period_s, "group": group})
    known = pl.DataFrame(truth, infer_schema_length=None)
    return SyntheticFleet(pl.concat(frames), known)


def _level(
    kind: str, rng: np.random.Generator, seconds: np.ndarray, group_bursts: np.ndarray
) -> tuple[np.ndarray, int | None]:
    """Use as a share of the request, before noise, and its period."""
    low, high = rng.uniform(0.03, 0.1), rng.uniform(0.35, 0.8)
    period_s: int | None = None
    if kind == "daily":
        busiest_s = rng.choice([14, 14, 20, 3]) * HOUR + rng.normal(0, HOUR)
        shape, period_s = (0.5 + 0.5 * np.cos(2 * np.pi * (seconds - busiest_s) / DAY)) ** 2, DAY
    elif kind == "weekly":
        at_work = (abs(seconds % DAY - 13 * HOUR) < 5 * HOUR) & (seconds % WEEK < 5 * DAY)
        shape, period_s = 1.0 * at_work, WEEK
    elif kind == "pulse":
        period_s = int(rng.choice(_PULSE_PERIODS_S))
        shape = 1.0 * ((seconds / period_s + rng.random()) % 1 < rng.uniform(0.17, 0.35))
    elif kind == "group":
        shape = group_bursts * 1.15
    elif kind == "bursty":
        shape = _bursts(rng, len(seconds), 25 * MINUTE, 7 * HOUR) * 1.2
    elif kind == "trending":
        shape = 0.15 + 0.6 * seconds / seconds[-1]
    else:
        shape = np.full(len(seconds), 0.3)
    return (low + (high - low) * shape) * (0.02 if kind == "idle" else 1), period_s


def _bursts(rng: np.random.Generator, steps: int, on_s: int, off_s: int) -> np.ndarray:
    """1 during bursts, whose lengths and spacing are random."""
    lengths = np.ceil(rng.exponential([off_s / STEP_S, on_s / STEP_S], (steps // 2 + 1, 2)))
    return 1.0 * (np.searchsorted(np.cumsum(lengths), np.arange(steps), "right") % 2)


def _size(rng: np.random.Generator) -> tuple[float, float]:
    cores = float(rng.choice([1, 2, 4, 8, 16], p=[0.2, 0.3, 0.27, 0.16, 0.07]))
    return cores, cores * float(rng.choice([1, 2, 2, 4])) * GIB


def _readings(
    rng: np.random.Generator,
    seconds: np.ndarray,
    level: np.ndarray,
    cores: float,
    memory_request: float,
) -> pl.DataFrame:
    steps, fading = len(seconds), 0.9 ** np.arange(48)
    drift = np.convolve(rng.normal(0, 0.035, steps + 47), fading, "valid")
    spikes = (rng.random(steps) < 0.002) * rng.pareto(1.5, steps)
    share = np.clip(level * (np.exp(drift + rng.normal(0, 0.06, steps)) + spikes), 0, 1)
    held = rng.uniform(0.2, 0.55) + 0.2 * np.convolve(share, fading / fading.sum())[:steps]
    return pl.DataFrame(
        {
            "time": pl.Series((int(START.timestamp()) + seconds) * 1_000_000).cast(TIME),
            "cpu": np.round(share * cores, 3),
            "memory": np.round(held * np.exp(drift / 4) * memory_request, -6),
            "cpu_request": cores,
            "memory_request": memory_request,
        }
    )


def _lifetime(rng: np.random.Generator, steps: int) -> np.ndarray:
    """Where a workload has readings: some arrive late or leave early, and all miss a few."""
    present, fate = rng.random(steps) > 0.003, rng.random()
    if fate < 0.08:
        present[: int(steps * rng.uniform(0.2, 0.97))] = False
    elif fate < 0.14:
        present[int(steps * rng.uniform(0.3, 0.9)) :] = False
    elif fate < 0.24:
        gap = rng.integers(steps // 2)
        present[gap : gap + rng.integers(12, 200)] = False
    return present
