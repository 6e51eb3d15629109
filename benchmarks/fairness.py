"""The jobs that TSF speeds up or slows against each other fair order, on a public trace.

Usage: python benchmarks/fairness.py alibaba-gpu-2023/ --hosts 100
       python benchmarks/fairness.py google-2011/ --format google-2011-tasks --hosts 40 --every 8

The tasks that arrive and end within the trace run on an even sample of its hosts. A trace
without constraints gets synthetic ones: hosts fall into ten pools, and four jobs in five may
use only one to five of them. With `--by deployment` each job is a tenant, as in the paper.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from slackwater.bundle.as_of import TraceInputs
from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import HOSTS, WORKLOADS
from slackwater.pipelines.fitting import FittedBundle
from slackwater.placement.evaluation.default_suite import offered_load
from slackwater.placement.evaluation.fair_orders import compare_fair_orders, contended
from slackwater.reports.text.replay import sentences
from slackwater.warehouse.readers import read_source

POOLS, CONSTRAINED = 10, 0.8


def constrained(tasks: pl.DataFrame, hosts: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    random, jobs = np.random.default_rng(0), tasks["deployment"].unique().sort()
    allowed = {
        job: "|".join(map(str, sorted(random.choice(POOLS, random.integers(1, 6), replace=False))))
        for job in jobs
        if random.random() < CONSTRAINED
    }
    return (
        tasks.with_columns(allowed=pl.col("deployment").replace_strict(allowed, default=None)),
        hosts.with_columns(labels=(pl.int_range(pl.len()) % POOLS).cast(pl.String)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--format")
    parser.add_argument("--hosts", type=int, required=True)
    parser.add_argument("--every", type=int, default=1, help="keep one task in this many")
    parser.add_argument("--by", nargs="+", default=["tenant"])
    args = parser.parse_args()

    reading = IngestSettings(format=args.format)
    tasks, hosts = (read_source(args.source, table, reading) for table in (WORKLOADS, HOSTS))
    tasks = tasks.filter(pl.col("censored_start").ne_missing(True), pl.col("ended").is_not_null())
    tasks = tasks.sort("submitted", "workload").gather_every(args.every)
    hosts = hosts.sort("labels", "cpu", "memory", "host")[
        np.arange(args.hosts) * len(hosts) // args.hosts
    ]
    if tasks["allowed"].is_null().all():
        tasks, hosts = constrained(tasks, hosts)
    for column in args.by:
        recording = TraceInputs(tasks.with_columns(tenant=column), hosts=hosts)
        scenario, notes = contended(FittedBundle(recording), EvaluateSettings(train=0.0))
        print(*sentences(notes), sep="\n")
        print(f"{scenario.jobs['tenant'].n_unique()} tenants; load {offered_load(scenario):.2f}")
        with pl.Config(float_precision=3):
            print(compare_fair_orders(scenario)[0])


if __name__ == "__main__":
    main()
