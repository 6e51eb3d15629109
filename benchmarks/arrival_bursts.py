"""Whether confidence holds when a tenant's jobs suddenly start to fail.

Usage: python benchmarks/arrival_bursts.py JOBS...

A predictor is trained on the first 70% of a job log. Four tenants whose jobs mostly run for over an
hour then each submit 1,000 more of their latest such job, which fail within 20 seconds. Printed are
the share of the answers for those that are reliable, and their confidence less their accuracy.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from arrivals import hear, read, train

from slackwater.core.units import HOUR
from slackwater.features.arrivals.targets import LIFETIME
from slackwater.predictors.arrivals.model import THRESHOLD

JOBS, TENANTS = 1000, 4
# The mean seconds between submissions, the mean wait, and the share that fail.
BURSTS = {
    "quick": (10, 5, 1.0),
    "slow": (120, 30, 1.0),
    "queued": (5, 600, 1.0),
    "half": (10, 5, 0.55),
    "at once": (0, 5, 1.0),
}
RUN_S = (pl.col("ended") - pl.col("started")).dt.total_seconds()


def burst(like: pl.DataFrame, gap_s: float, wait_s: float, failing: float) -> pl.DataFrame:
    """Copies of the job `like`, from the time of its end."""
    random = np.random.default_rng(like["ended"].dt.epoch("s").item())
    submitted = 1 + np.cumsum(random.exponential(gap_s, JOBS))
    started = submitted + wait_s * random.uniform(0.5, 1.5, JOBS)
    usual = like.select(RUN_S).item() * random.uniform(0.95, 1, JOBS)
    run_s = np.where(random.random(JOBS) < failing, random.uniform(1, 20, JOBS), usual)
    after = {"submitted": submitted, "started": started, "ended": started + run_s}
    return like[[0] * JOBS].with_columns(
        pl.format("burst-{}-{}", "workload", pl.int_range(JOBS)).alias("workload"),
        *(
            (pl.col("ended") + pl.duration(milliseconds=pl.Series(1000 * seconds))).alias(event)
            for event, seconds in after.items()
        ),
    )


def measure(path: Path) -> str:
    jobs = read(path).drop("eligible")
    predictor, since = train(jobs, ["lifetime"])
    late, long = jobs[int(0.72 * len(jobs)) : int(0.95 * len(jobs))], RUN_S > HOUR
    steady = late.filter(long, long.mean().over("tenant") > 0.7, pl.len().over("tenant") > 10)
    latest = steady.unique("tenant", keep="last", maintain_order=True).head(TENANTS)
    found = []
    for name, shape in BURSTS.items():
        added = pl.concat(burst(like, *shape) for like in latest.iter_slices(1))
        # Other tenants' jobs hardly bear on these answers, and would take far longer.
        own = jobs.filter(pl.col("tenant").is_in(latest["tenant"].to_list()))
        answers, _ = hear(predictor.copy(), pl.concat([added, own]), since)
        bucket, confidence = np.array([answers[row][:2] for row in range(len(added))]).T
        right = bucket == np.searchsorted(LIFETIME.edges, added.select(RUN_S).to_series())
        reliable = confidence >= THRESHOLD
        gap = (confidence - right)[reliable].mean()
        found.append(f"{name} {reliable.mean():.0%} reliable, {100 * gap:+.0f} points")
    return f"{path.name}: {'; '.join(found)}"


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(measure(Path(argument)), flush=True)
