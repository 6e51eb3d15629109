"""Events per second of a FIFO first-fit replay on 1,000 hosts, beside a plain SimPy model.

Usage: python benchmarks/engine.py JOBS.parquet [--jobs 100000]

Arrivals and run times come from the file. Jobs get 1, 2, 4 or 8 cores at random, hosts have 16,
and arrivals are paced so that jobs ask for 90% of them. An event is an arrival or an end.
"""

import argparse
import time
from collections import deque

import numpy as np
import polars as pl
import simpy

from slackwater.core.times import seconds
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.replay.engine import replay
from slackwater.placement.replay.simulation_input import SimulationInput

HOSTS, CORES, LOAD = 1000, 16, 0.9
ROUNDS = 3


def with_simpy(jobs: pl.DataFrame) -> np.ndarray:
    env, free, queue = simpy.Environment(), [float(CORES)] * HOSTS, deque()
    started_s = np.full(len(jobs), np.nan)

    def dispatch() -> None:
        while queue:
            cpu, granted = queue[0]
            for host, room in enumerate(free):
                if room >= cpu:
                    free[host] -= cpu
                    queue.popleft()
                    granted.succeed(host)
                    break
            else:
                return

    def job(index: int, run_s: float, cpu: float):
        granted = env.event()
        queue.append((cpu, granted))
        if len(queue) == 1:
            dispatch()
        host = yield granted
        started_s[index] = env.now
        yield env.timeout(run_s)
        free[host] += cpu
        dispatch()

    def source():
        for index, (submitted_s, run_s, cpu) in enumerate(jobs.iter_rows()):
            yield env.timeout(max(submitted_s - env.now, 0))
            env.process(job(index, run_s, cpu))

    env.process(source())
    env.run()
    return started_s


def with_slackwater(jobs: pl.DataFrame) -> np.ndarray:
    outcome = replay(SimulationInput.of(jobs, Hosts.of([CORES] * HOSTS)), "fifo+rigid+requests")
    return outcome.jobs["started_s"].to_numpy()


def read_jobs(path: str, count: int) -> pl.DataFrame:
    table = pl.read_parquet(path).drop_nulls(["started", "ended"]).sort("submitted").head(count)
    run_s = table.select(seconds("ended") - seconds("started")).to_series().to_numpy()
    submitted_s = table.select(seconds("submitted")).to_series().to_numpy()
    submitted_s = submitted_s - submitted_s[0]
    cpu = np.random.default_rng(0).choice([1.0, 2, 4, 8], len(table))

    def load(pace: float) -> float:
        arrive_s = submitted_s / pace
        return np.minimum(run_s, arrive_s[-1] - arrive_s) @ cpu / (arrive_s[-1] * CORES * HOSTS)

    pace = min(np.geomspace(0.01, 1e5, 400), key=lambda pace: abs(load(pace) - LOAD))
    return pl.DataFrame({"submitted_s": submitted_s / pace, "run_s": run_s, "cpu": cpu})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--jobs", type=int, default=100_000)
    args = parser.parse_args()

    jobs = read_jobs(args.path, args.jobs)
    with_slackwater(jobs.head(10))  # loads the compiled code
    models = {"SimPy": with_simpy, "Slackwater": with_slackwater}
    rates, waits_s = dict.fromkeys(models, 0.0), {}
    for name, model in [*models.items()] * ROUNDS:  # in turns, keeping each one's best
        began = time.process_time()
        started_s = model(jobs)
        rates[name] = max(rates[name], 2 * len(jobs) / (time.process_time() - began))
        waits_s[name] = np.mean(started_s - jobs["submitted_s"].to_numpy())
    for name in models:
        print(f"{name}: {rates[name]:,.0f} events a CPU second; mean wait {waits_s[name]:.1f} s")
    print(f"Ratio: {rates['Slackwater'] / rates['SimPy']:.2f}")


if __name__ == "__main__":
    main()
