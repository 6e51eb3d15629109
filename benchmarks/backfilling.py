"""Backfilling with predictions against EASY, on the unseen second half of a job log.

Usage: python benchmarks/backfilling.py KTH-SP2-1996-2.1-cln.swf.gz --cores 100
"""

import argparse
from pathlib import Path

import polars as pl

from slackwater.bundle.as_of import TraceInputs
from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.pipelines.fitting import FittedBundle
from slackwater.placement.evaluation.figures import waiting_figures
from slackwater.placement.evaluation.trace_experiment import TraceExperiment
from slackwater.placement.policies.policy import Policy
from slackwater.placement.replay.engine import replay
from slackwater.reports.text.replay import sentences
from slackwater.warehouse.readers import read_source

FIGURES = ("slowdown", "wait_max_s", "wide_wait_s", "wait_s")


def figures(experiment: TraceExperiment, name: str, seed: int) -> dict:
    scenario, policy = experiment.scenario(seed), Policy.parse(name)
    predictions = experiment.predictions(scenario, policy.uses, policy.prediction_source)
    jobs = replay(scenario, policy, predictions).jobs.filter("scored")
    jobs = jobs.with_columns(
        wait_s=pl.col("started_s") - pl.col("submitted_s"),
        turnaround_s=pl.col("ended_s") - pl.col("submitted_s"),
    )
    wide = jobs.filter(pl.col("cpu") * pl.col("core") >= scenario.hosts.cores / 4)
    return {"policy": name, "wide_wait_s": wide["wait_s"].mean(), **waiting_figures(jobs)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--cores", type=int, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--policy", nargs="+", default=["backfill"])
    args = parser.parse_args()

    settings = EvaluateSettings(host=f"cpu={args.cores},memory=any", hosts=1)
    experiment = TraceExperiment(
        FittedBundle(TraceInputs(read_source(args.log, WORKLOADS))), settings, "jobs"
    )
    print(*sentences(experiment.notes), sep="\n")
    rows = [
        figures(experiment, name, seed)
        for name in ["easy", "sjbf", *args.policy]
        for seed in range(1, args.seeds + 1)  # seed 0 has no jitter
    ]
    means = pl.DataFrame(rows).group_by("policy", maintain_order=True).agg(pl.mean(*FIGURES))
    ratios = means.select(
        "policy",
        pl.col(FIGURES) / pl.col(FIGURES).first(),
        slowdown_over_sjbf=pl.col("slowdown") / pl.col("slowdown").get(1),
    )
    with pl.Config(tbl_rows=-1, float_precision=2):
        print(means, "Over EASY's", ratios, sep="\n")


if __name__ == "__main__":
    main()
