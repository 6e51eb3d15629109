"""Time a whole calibrated plan beside Prophet, and at ten times the fleet.

Usage: python benchmarks/plan_speed.py FLEET.parquet [--times 10]

The larger fleet is made of copies of the real one, each shifted by some days. CPU seconds are
shown, and neither side's imports or compilation count.
"""

import argparse
import logging
import resource
import time

import numpy as np
import pandas as pd
from fleets import bundle_of, read_fleet

from slackwater.core.fleet import Fleet
from slackwater.core.hosts import HostType
from slackwater.core.silence import Silence
from slackwater.placement.pack.planner import make_plan
from slackwater.placement.pack.spec import PlanSpec

SPEC = PlanSpec([HostType(cpu=64)])


def cpu_seconds() -> float:
    """Prophet fits in a child process."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def copies(fleet: Fleet, count: int) -> Fleet:
    """So many alive workloads, drawn in turn from the fleet's, and one that died early."""
    alive = np.flatnonzero(Silence.of(fleet).alive)
    rows = np.resize(alive, count + 1)
    cpu = np.empty((len(rows), fleet.steps), np.float32)
    for position, row in enumerate(rows):
        days = 3 * (position // len(alive))
        cpu[position] = np.roll(np.nan_to_num(fleet["cpu"][row]), days * fleet.steps_per_day)
    cpu[-1, 1:] = np.nan
    series = {"cpu": cpu, "memory": cpu.copy()}  # so that it takes the room of a real trace
    return Fleet.of(series, step_s=fleet.step_s, cpu_request=fleet.request("cpu")[rows])


def time_plan(fleet: Fleet) -> float:
    began = cpu_seconds()
    plan = make_plan(bundle_of(fleet), SPEC)
    seconds = cpu_seconds() - began
    print(f"plan of {len(plan.workloads):,} workloads: {seconds:.1f} s, {len(plan.packing)} hosts")
    return seconds


def time_prophet(fleet: Fleet, fits: int) -> float:
    """Seconds for 100 fits, from a sample. Prophet gets hourly means, which is far quicker."""
    from prophet import Prophet

    logging.getLogger("cmdstanpy").disabled = True
    hourly = fleet["cpu"][:, fleet.steps % 12 :].reshape(len(fleet), -1, 12).mean(axis=2)
    times = pd.to_datetime(np.arange(hourly.shape[1]), unit="h")
    rows = np.linspace(0, len(fleet) - 2, fits).astype(int)
    began = cpu_seconds()
    for row in rows:
        Prophet().fit(pd.DataFrame({"ds": times, "y": hourly[row]}))
    seconds = (cpu_seconds() - began) * 100 / fits
    print(f"100 Prophet fits, from {fits}: {seconds:.1f} s")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fleet")
    parser.add_argument("--workloads", type=int, default=1250)
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--fits", type=int, default=20)
    args = parser.parse_args()

    real = read_fleet(args.fleet)
    make_plan(bundle_of(copies(real, 40)), SPEC)
    usual = copies(real, args.workloads)
    seconds = time_plan(usual)
    print(f"plan / Prophet: {seconds / time_prophet(usual, args.fits):.2f}")
    larger = time_plan(copies(real, args.times * args.workloads))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"{args.times} times the fleet: {larger / seconds:.1f} times as long; peak {peak:.1f} GiB"
    )


if __name__ == "__main__":
    main()
