"""How much room a workload needs, by the rules that plans and online policies share.

`usage` is workloads x steps, with NaN in the gaps. A size is NaN where there is no reading.
"""

import numpy as np

from slackwater.core.numerics import or_else
from slackwater.core.quantiles import nan_quantiles
from slackwater.core.units import DAY

OVERCOMMIT_RATIO = 4.0  # OpenStack Nova's default for CPU
PERCENTILE = 0.95  # Resource Central and Coach
MAX_PERCENTILE = 0.99  # the percentile inside "max", of Take it to the limit
SIGMAS = 5.0
DAILY_WINDOWS = 6
MEMORY_MARGIN = 1.15  # on the peak, as in Kubernetes' VPA


def peak(usage: np.ndarray) -> np.ndarray:
    """Each workload's highest reading."""
    return np.fmax.reduce(usage, axis=-1, initial=np.nan)


def percentile(usage: np.ndarray, level: float = PERCENTILE) -> np.ndarray:
    """Each workload's quantile, interpolated linearly."""
    return nan_quantiles(usage, [level])[..., 0] if usage.shape[-1] else peak(usage)


def window_of_day(
    time_s: np.ndarray | int, windows: int = DAILY_WINDOWS
) -> np.ndarray | np.integer:
    """Which of the day's equal windows each epoch second lies in."""
    return np.asarray(time_s) % DAY * windows // DAY


def window_percentiles(
    usage: np.ndarray,
    start_s: int,
    step_s: int,
    level: float = PERCENTILE,
    windows: int = DAILY_WINDOWS,
) -> np.ndarray:
    """Workloads x windows of the day. A window without readings takes the highest of the rest."""
    window = window_of_day(start_s + step_s * np.arange(usage.shape[1]), windows)
    sizes = np.stack([percentile(usage[:, window == w], level) for w in range(windows)], axis=1)
    return or_else(sizes, peak(sizes)[:, None])


def n_sigma(load: np.ndarray, sigmas: float = SIGMAS) -> np.ndarray:
    """Mean plus `sigmas` sample deviations of each host's summed usage, which has no gaps."""
    return load.mean(axis=-1) + sigmas * load.std(axis=-1, ddof=min(load.shape[-1] - 1, 1))


def memory_size(peaks: np.ndarray, requests: np.ndarray, held: bool) -> np.ndarray:
    """Running out of memory kills, so it is never sized by a percentile.

    Readings count only if they are the memory really `held`, or if there is no request.
    """
    measured = MEMORY_MARGIN * peaks
    return or_else(measured, requests) if held else or_else(requests, measured)


def usage_column(resource: str, step_s: int) -> str:
    """Memory must fit at its peak. CPU is judged by five-minute means, or longer steps' peaks."""
    return "cpu" if resource == "cpu" and step_s <= 300 else f"{resource}_max"
