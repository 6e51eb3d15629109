"""GPUs allocated when pods are resampled to 130% of a cluster's GPUs and never leave.

Usage: python benchmarks/fragmentation.py alibaba-gpu-2023/ [--policy fgd]

This is the experiment of Weng et al. (ATC 2023). A pod that finds no host is dropped.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from slackwater.core.tables.inputs import HOSTS, WORKLOADS
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.job import GPU, Job
from slackwater.placement.policies.base import Order, Placement
from slackwater.placement.policies.policy import Policy
from slackwater.placement.replay.engine import replay
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.warehouse.readers import read_source

ASKED = 1.3
POLICIES = ["random", "fgd", "fgd-fill"]


class OneChance(Order):
    def submitted(self, job: Job) -> None:
        self._new = [job]

    def candidates(self) -> Iterator[Job]:
        while self._new:
            yield self._new.pop()


class Anywhere(Placement):
    def choose(self, job: Job, hosts: np.ndarray) -> int | None:
        return self.view.random.choice(hosts)


def allocated(pods: pl.DataFrame, hosts: Hosts, name: str, seed: int) -> float:
    gpus, random = hosts.capacity[:, GPU].sum(), np.random.default_rng(seed)
    extra = int(2 * ASKED * gpus / pods["gpu"].to_numpy().mean())
    rows = np.r_[random.permutation(len(pods)), random.integers(len(pods), size=extra)]
    drawn = pods[rows].filter(pl.col("gpu").cum_sum() <= ASKED * gpus)
    jobs = drawn.with_columns(submitted_s=pl.int_range(pl.len()), run_s=1e9)
    policy = Policy.parse("fifo" if name == "random" else name)
    placement = Anywhere() if name == "random" else policy.placement
    outcome = replay(
        SimulationInput.of(jobs, hosts), Policy(OneChance(), policy.sizing, placement), seed=seed
    )
    return 100 * outcome.jobs.drop_nulls("started_s")["gpu"].to_numpy().sum() / gpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--policy", nargs="+", default=POLICIES)
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()

    hosts = Hosts.from_table(read_source(args.trace, HOSTS).filter(pl.col("gpu") > 0))
    pods = read_source(args.trace, WORKLOADS).select(
        "allowed", cpu="cpu_request", memory="memory_request", gpu="gpu_request"
    )
    for name in args.policy:
        shares = [allocated(pods, hosts, name, seed) for seed in range(args.seeds)]
        print(
            f"{name}: {np.mean(shares):.2f}% ({min(shares):.2f} to {max(shares):.2f})", flush=True
        )


if __name__ == "__main__":
    main()
