"""Turnaround under rigid, malleable and flexible sizing, at 90% load with 80% elastic jobs.

Usage: python benchmarks/flexible.py [LOG --cores 100] [--curves MATRIX.csv]

Without a log the applications are synthetic, on hosts of 32 cores and 128 GiB. With one, its
jobs keep their order, spacing, sizes and run times, and only their elasticity is synthetic.
With curves, each synthetic application scales like one of the matrix's programs.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from slackwater.bundle.as_of import TraceInputs
from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.tables.inputs import MEASUREMENTS, WORKLOADS
from slackwater.core.times import seconds
from slackwater.core.units import GIB
from slackwater.pipelines.fitting import FittedBundle
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.performance import Performance
from slackwater.placement.evaluation.compare import compare
from slackwater.placement.evaluation.experiment import Experiment
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.placement.replay.speeds import MeasuredSpeeds
from slackwater.warehouse.readers import read_source

LOAD, ELASTIC, WARM_UP = 0.9, 0.8, 0.05
HOSTS = Hosts.of([32] * 10, 128 * GIB)
MOST_COMPONENTS = 48


class Applications(Experiment):
    part, headline = "jobs", "turnaround_s"

    def __init__(self, args: argparse.Namespace) -> None:
        curves = read_source(args.curves, MEASUREMENTS) if args.curves else MEASUREMENTS.empty()
        super().__init__(FittedBundle(TraceInputs(measurements=curves)), EvaluateSettings())
        self.count, self.hosts = args.jobs, Hosts.of(args.cores) if args.log else HOSTS
        self.log = None
        if args.log:
            log = read_source(args.log, WORKLOADS).sort("submitted")
            self.log = log.select(
                submitted_s=seconds("submitted"),
                run_s=seconds("ended") - seconds("started"),
                size=pl.col("cpu_request").clip(1, args.cores),
                cpu=1,
                memory=0,
            ).drop_nulls()

    def draw(self, seed: int, random: np.random.Generator) -> pl.DataFrame:
        count = self.count
        if self.log is not None:
            return self.log.slice(len(self.log) - (seed + 1) * count, count)
        cpu = random.choice([1, 2, 4], count)
        return pl.DataFrame(
            {
                "submitted_s": random.exponential(1, count).cumsum(),
                "run_s": random.lognormal(np.log(600), 1.5, count),
                "size": np.exp(random.uniform(np.log(2), np.log(MOST_COMPONENTS), count)).round(),
                "cpu": cpu,
                "memory": cpu * random.choice([1, 2, 4], count) * GIB,
            }
        )

    def scenario(self, seed: int = 0, load: float = LOAD) -> SimulationInput:
        """An elastic application needs a quarter of its components, and at most three."""
        random = np.random.default_rng(seed)
        size, since_s = pl.col("size"), pl.col("submitted_s") - pl.min("submitted_s")
        span_s = (size * pl.col("cpu") * pl.col("run_s")).sum() / self.hosts.cores / load
        jobs = self.draw(seed, random)
        elastic = pl.Series(random.random(len(jobs)) < ELASTIC)
        core = pl.when(elastic).then((size // 4).clip(1, 3)).otherwise(size)
        jobs = jobs.with_columns(
            submitted_s=since_s / since_s.max() * span_s,
            core=core,
            elastic=size - core,
            scored=pl.int_range(pl.len()) >= WARM_UP * pl.len(),
        )
        if not self.matrices:
            return SimulationInput.of(jobs, self.hosts, costs=self.costs)
        programs = pl.Series("name", random.choice(sorted(self.completions.new), len(jobs)))
        speeds = MeasuredSpeeds(Performance(self.matrices, self.hosts.labels))
        speeds.depends_on_neighbours = False
        return SimulationInput.of(
            jobs.with_columns(programs), self.hosts, speeds=speeds, costs=self.costs
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, nargs="?")
    parser.add_argument("--cores", type=int, default=100)
    parser.add_argument("--curves", type=Path)
    parser.add_argument("--jobs", type=int, default=4000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--order", nargs="+", default=["fifo"])
    parser.add_argument("--sizing", nargs="+", default=["malleable", "flexible"])
    args = parser.parse_args()

    experiment = Applications(args)
    for order in args.order:
        sight = "" if order == "fifo" else "@perfect"  # as in the paper, run times are known
        policies = [f"{order}+{sizing}{sight}" for sizing in ["rigid", *args.sizing]]
        summary = compare(experiment, policies, args.seeds, [LOAD]).summary
        rigid = pl.col("turnaround_p50_s").filter(pl.col("policy") == policies[0]).first()
        shown = summary.select(
            "policy",
            "turnaround_p50_s",
            "turnaround_s",
            median_over_rigid=pl.col("turnaround_p50_s") / rigid,
        )
        with pl.Config(tbl_rows=-1, float_precision=2, fmt_str_lengths=60):
            print(shown)


if __name__ == "__main__":
    main()
