"""Resource profiles: how much each workload uses, and how steadily."""

import warnings

import numpy as np
import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.numerics import pair_slopes
from slackwater.core.quantiles import nan_quantiles
from slackwater.core.resources import RESOURCES
from slackwater.core.silence import Silence

IDLE_FRACTION = 0.02
PERCENTILES = {"p50": 0.5, "p95": 0.95, "p99": 0.99}


def profile(fleet: Fleet) -> pl.DataFrame:
    """A row of `profiles` for each workload and resource that has a reading."""
    resources = [resource for resource in RESOURCES if resource in fleet]
    # A workload without readings, or one that is always zero, has no ratios: they stay NaN.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        both = "cpu" in fleet and "memory" in fleet
        correlation = _correlation(fleet["cpu"], fleet["memory"]) if both else np.nan
        shared = {
            "too_new": fleet.too_new(),
            "cpu_memory_correlation": correlation,
        }
        frames = [pl.DataFrame(_measure(fleet, resource) | shared) for resource in resources]
    return pl.concat(frames).filter(pl.col("readings") > 0)


def describe_states(silence: Silence) -> pl.DataFrame:
    """The columns of `profiles` that say whether each workload is still there."""
    return pl.DataFrame(
        {
            "workload": silence.filled.names.tolist(),
            "alive": silence.alive,
            "state": silence.states.tolist(),
            "cadence_s": silence.cadence_s,
        }
    )


def _measure(fleet: Fleet, resource: str) -> dict[str, object]:
    usage, request = fleet[resource], fleet.request(resource)
    known = ~np.isnan(usage)
    count = known.sum(axis=1)
    span = fleet.steps - known[:, ::-1].argmax(axis=1) - known.argmax(axis=1)
    mean = np.nanmean(usage, axis=1, dtype=np.float64)
    deviation = np.nanstd(usage, axis=1, dtype=np.float64)
    peak = np.nanmax(fleet[f"{resource}_max"], axis=1)
    percentiles = dict(
        zip(PERCENTILES, nan_quantiles(usage, [*PERCENTILES.values()]).T, strict=True)
    )
    idle_level = IDLE_FRACTION * np.where(request > 0, request, peak)
    return percentiles | {
        "workload": fleet.names.tolist(),
        "resource": resource,
        "readings": count,
        "coverage": count / span,
        "mean": mean,
        "peak": peak,
        "peak_to_mean": np.where(mean > 0, peak / mean, np.nan),
        "burstiness": (deviation - mean) / (deviation + mean),
        "idle_share": (usage <= idle_level[:, None]).sum(axis=1) / count,
        "trend_per_day": _trend(usage, fleet.steps_per_day),
        "request": request,
        "slack": np.where(request > 0, 1 - percentiles["p95"] / request, np.nan),
    }


def _trend(usage: np.ndarray, steps_per_day: int) -> np.ndarray:
    """Theil and Sen's slope through whole days, which a daily cycle or one wild day cannot tilt."""
    days = usage.shape[1] // steps_per_day
    if days < 3:
        return np.full(len(usage), np.nan)
    by_day = usage[:, -days * steps_per_day :].reshape(len(usage), days, steps_per_day)
    mostly_read = np.isnan(by_day).mean(axis=2) < 0.5
    daily = np.where(mostly_read, np.nanmean(by_day, axis=2, dtype=np.float64), np.nan)
    return nan_quantiles(pair_slopes(daily)[0], [0.5])[:, 0]


def _correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    both = ~(np.isnan(first) | np.isnan(second))

    def centred(values: np.ndarray) -> np.ndarray:
        mean = np.mean(values, axis=1, where=both, keepdims=True, dtype=np.float64)
        return np.where(both, values - mean, 0)

    x, y = centred(first), centred(second)
    return np.clip(np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y)), -1, 1)
