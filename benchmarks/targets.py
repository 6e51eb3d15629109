"""Performance targets missed by each policy, on measured matrices with synthetic arrivals.

Usage: python benchmarks/targets.py PLATFORM.csv SCALE_OUT.csv INTERFERENCE.csv
"""

import argparse

import polars as pl

from slackwater.bundle.as_of import TraceInputs
from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.pipelines.fitting import FittedBundle
from slackwater.placement.evaluation.compare import compare
from slackwater.placement.evaluation.measured_experiment import MeasuredExperiment

POLICIES = ["least-loaded", "paragon", "quasar:reclassify=false", "quasar", "quasar@perfect"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurements", nargs="+")
    parser.add_argument("--holdouts", type=int, default=3, help="draws of the unseen programs")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--load", type=float, nargs="+", default=[0.5, 1, 1.5])
    args = parser.parse_args()

    measured = FittedBundle(
        TraceInputs(measurements=pl.concat(map(pl.read_csv, args.measurements)))
    )
    experiments = (
        MeasuredExperiment(measured, EvaluateSettings(), seed) for seed in range(args.holdouts)
    )
    rows = pl.concat(
        compare(experiment, POLICIES, args.seeds, args.load).seeds for experiment in experiments
    )
    missed = rows.with_columns(missed=(1 - pl.col("targets_met")) * 100)
    with pl.Config(float_precision=1):
        table = missed.pivot("load", index="policy", values="missed", aggregate_function="mean")
        print("Targets missed, %, by load", table)


if __name__ == "__main__":
    main()
