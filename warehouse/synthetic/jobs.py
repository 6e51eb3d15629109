"""Synthetic batch jobs: tenants rerun a few programs, in sessions, and overstate their limits."""

import numpy as np
import polars as pl

from slackwater.core.schema import TIME
from slackwater.core.units import DAY, GIB, HOUR, MINUTE
from slackwater.warehouse.synthetic.readings import DAYS, START, TENANTS

_PROGRAMS = 48
_LIMITS_S = np.array([15 * MINUTE, HOUR, 4 * HOUR, 12 * HOUR, DAY, 3 * DAY, 7 * DAY])
# By tenant. Definitions of fairness differ only where needs and constraints do.
_COMPONENT_GIB = np.array([4.0, 2.0, 4.0, 12.0, 2.0, 4.0])
_ALLOWED = np.array([None, "standard", None, None, None, None])


def generate(seed: int, jobs: int = 6000) -> pl.DataFrame:
    rng = np.random.default_rng([seed, 1])
    typical_s = np.exp(rng.normal(np.log(25 * MINUTE), 1.7, _PROGRAMS)).clip(20, 2 * DAY)
    components = rng.choice([1, 1, 2, 4, 8, 16], _PROGRAMS)
    stretchy, busy = rng.random(_PROGRAMS) < 0.6, rng.beta(2, 2, _PROGRAMS)
    popularity = rng.pareto(2, _PROGRAMS) + 0.3

    # A session is one deployment: a few runs of one program, which tend to go the same way.
    session = np.repeat(np.arange(jobs), rng.zipf(2.1, jobs).clip(max=40))[:jobs]
    program = rng.choice(_PROGRAMS, jobs, p=popularity / popularity.sum())[session]
    opens_s = rng.integers(DAYS, size=jobs) * DAY + rng.normal(13 * HOUR, 5 * HOUR, jobs) % DAY
    size = components[program]
    # Wide runs are sent further apart, so that no session needs more than the cluster has.
    delay_s = rng.exponential(10 * MINUTE, jobs) * size
    submitted = (opens_s[session] + delay_s).clip(max=DAYS * DAY - 1)
    run_s = typical_s[program] * np.exp(
        rng.normal(0, 0.5, jobs)[session] + rng.normal(0, 0.25, jobs)
    )
    failed = rng.random(jobs) < np.where(rng.random(jobs) < 0.06, 0.8, 0.02)[session]
    limit_s = _LIMITS_S[np.searchsorted(_LIMITS_S, 3 * typical_s)][program]
    run_s = np.where(failed, rng.uniform(5, 120, jobs), np.minimum(run_s, limit_s))
    started = submitted + rng.exponential(40, jobs)
    core = np.where(stretchy[program], np.maximum(size // 4, 1), size)
    use = (busy[program] * np.exp(rng.normal(0, 0.15, jobs))).clip(0.01, 1)

    def moment(name: str) -> pl.Expr:
        seconds = pl.when(pl.col(name) < DAYS * DAY).then(pl.col(name).cast(pl.Int64))
        return ((seconds + int(START.timestamp())) * 1_000_000).cast(TIME)

    table = pl.DataFrame(
        {
            "submitted": submitted,
            "started": started,
            "ended": started + run_s,
            "outcome": np.select([failed, run_s >= limit_s], ["failed", "timeout"], "completed"),
            "tenant": np.array(TENANTS)[program % len(TENANTS)],
            "name": [f"program-{number:02}" for number in program],
            "category": np.where(limit_s <= HOUR, "short", "long"),
            "deployment": [f"session-{number:04}" for number in session],
            "cpu_request": 2.0 * size,
            "memory_request": _COMPONENT_GIB[program % len(TENANTS)] * GIB * size,
            "allowed": _ALLOWED[program % len(TENANTS)].tolist(),
            "time_limit_s": limit_s,
            "cpu_mean": np.round(1.4 * size * use, 3),
            "cpu_p95": np.round(2 * size * use, 3),
            "core": core,
            "elastic": size - core,
        }
    )
    table = table.sort("submitted").with_columns(map(moment, ("submitted", "started", "ended")))
    return table.with_columns(
        pl.when(pl.col("ended").is_not_null()).then(pl.col("outcome", "cpu_mean", "cpu_p95")),
        workload=pl.format("job-{}", pl.int_range(jobs).cast(pl.String).str.zfill(5)),
    )
