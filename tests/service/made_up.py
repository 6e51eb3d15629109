"""Jobs and pods whose right answers can be worked out by hand, and a service in a process."""

import re
import sys
import time
from contextlib import contextmanager

import httpx
import numpy as np
import polars as pl
from arrival_cases import table
from servers.programs import running

from slackwater.core.schema import TIME

DAY = 86_400
END_S = int(time.time()) // 3600 * 3600
QUICK = """
forecast = {candidates = ["by-hour"], total_candidates = [], folds = 1, large_tenants = 0}
completion = {model = "gaussian"}
"""
PROGRAMS = ("cache", "codec", "miner", "proxy", "store")


def jobs():
    """`quick` runs for 100 s and `nightly` for 2 h. The last job, 599, is still running."""
    count, random = 600, np.random.default_rng(0)
    is_quick = random.random(count) < 0.5
    run_s = np.where(is_quick, 100, 7200) * random.uniform(0.95, 1.05, count)
    run_s[-1] = np.nan
    return table(
        END_S - 2 * DAY - 3000 * np.arange(count)[::-1],
        run_s.round(),
        random.integers(1, 60, count),
        tenant="root",
        name=np.where(is_quick, "quick", "nightly"),
        category="main",
        cpu_request=1.0,
        nodes=1,
        time_limit_s=float(DAY),
    ).with_columns(pl.col("workload").str.strip_prefix("j"))


def readings():
    """Each pod of `day` and of `night` takes 3 cores for half of the day, over two containers."""
    time_s = np.arange(END_S - 5 * DAY, END_S, 300)
    is_day = time_s % DAY < DAY / 2
    return pl.concat(
        pl.DataFrame({"time": time_s * 10**6, "cpu": np.where(busy, cores, 0.05)}).with_columns(
            pl.col("time").cast(TIME),
            workload=pl.lit(f"default/Deployment/{name}/{container}#{replica}"),
            owner=pl.lit(f"default/Deployment/{name}/{container}"),
            tenant=pl.lit("default"),
            cpu_request=0.5,
        )
        for name, busy in (("day", is_day), ("night", ~is_day))
        for container, cores in (("app", 1.75), ("sidecar", 1.25))
        for replica in range(4)
    )


def measurements():
    """`miner` doubles the time of `cache`. No other pair matters."""
    return pl.DataFrame(
        {"workload": one, "axis": "interference", "setting": other}
        | {"value": 2.0 if (one, other) == ("cache", "miner") else 1.02}
        for one in PROGRAMS
        for other in PROGRAMS
    )


def life_of(workload, submitted_s, run_s, wait_s=10, **job):
    return [
        {"event": "submitted", "workload": workload, "time": submitted_s} | job,
        {"event": "started", "workload": workload, "time": submitted_s + wait_s},
        {"event": "ended", "workload": workload, "time": submitted_s + wait_s + run_s},
    ]


@contextmanager
def command(log, *arguments, **options):
    """`slackwater serve` in a process of its own, and a client of it."""
    log.write_text("")

    def url():
        return re.search(r"at (http\S+);", log.read_text())

    main = [sys.executable, "-c", "from slackwater.cli.main import main; main()"]
    with (
        running([*main, "serve", "--port=0", *arguments], log, url, **options) as process,
        httpx.Client(base_url=url()[1], timeout=60, trust_env=False) as http,
    ):
        yield process, http
