"""How much longer a job that has started will run."""

from bisect import bisect_right
from collections.abc import Sequence

from slackwater.placement.cluster.job import Job


def remaining_s(job: Job, run_times: Sequence[float], now_s: float, level: float = 0.5) -> float:
    """A quantile, at speed 1, over those of its sorted, equally likely `run_times` still possible.

    A job that has outlived them all is given as long again, up to its time limit.
    """
    done_s = job.progress_s(now_s)
    past = bisect_right(run_times, done_s)
    if past < len(run_times):
        return run_times[past + int(level * (len(run_times) - past))] - done_s
    limit_s = job.time_limit_s or 0
    return min(done_s, limit_s - done_s) if limit_s >= done_s else done_s
