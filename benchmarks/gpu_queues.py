"""Mean completion time and longest wait on a GPU cluster with a queue for each virtual cluster.

Usage: python benchmarks/gpu_queues.py helios-venus.parquet helios-venus-hosts.csv --month 2020-09

Only jobs whose virtual cluster is known take part. Those before the month train the predictor.
Seed 0 keeps the recorded arrivals, and the others delay each by up to a minute.
"""

import argparse
from pathlib import Path

import polars as pl

from slackwater.bundle.as_of import TraceInputs
from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.tables.inputs import HOSTS, WORKLOADS
from slackwater.pipelines.fitting import FittedBundle
from slackwater.placement.evaluation.compare import compare
from slackwater.placement.evaluation.trace_experiment import TraceExperiment
from slackwater.warehouse.readers import read_source

POLICIES = ["fifo", "qssf", "least-wait", "least-wait@perfect"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", type=Path)
    parser.add_argument("hosts", type=Path)
    parser.add_argument("--month", required=True)
    parser.add_argument("--policy", nargs="+", default=POLICIES)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()

    month = pl.col("submitted").dt.strftime("%Y-%m")
    jobs = read_source(args.jobs, WORKLOADS).drop_nulls("allowed").filter(month <= args.month)
    train = (len(jobs.filter(month < args.month)) + 0.5) / len(jobs)
    bundle = FittedBundle(TraceInputs(jobs, hosts=read_source(args.hosts, HOSTS)))
    experiment = TraceExperiment(bundle, EvaluateSettings(train=train, warm_up=0.0), "jobs")
    replays = compare(experiment, args.policy, args.seeds).seeds.group_by(
        "policy", maintain_order=True
    )
    shown = replays.agg(
        pl.first("turnaround_s", "wait_max_s"),
        seeds_low_s=pl.min("turnaround_s"),
        seeds_mean_s=pl.mean("turnaround_s"),
        seeds_high_s=pl.max("turnaround_s"),
        seeds_wait_max_s=pl.max("wait_max_s"),
    )
    with pl.Config(tbl_rows=-1, float_precision=0, tbl_width_chars=160):
        print(shown)


if __name__ == "__main__":
    main()
