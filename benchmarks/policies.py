"""Unserved demand of online placement policies on a real fleet, with just enough hosts.

Usage: python benchmarks/policies.py FLEET.parquet --cores 32 64
"""

import argparse

import numpy as np
import polars as pl
from fleets import read_fleet

from slackwater.bundle.as_of import TraceInputs
from slackwater.core.backtest.metrics.capacity import unserved
from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.units import WEEK
from slackwater.pipelines.fitting import FittedBundle
from slackwater.placement.evaluation.compare import compare
from slackwater.placement.evaluation.trace_experiment import TraceExperiment

RIVALS = ["resource-central", "n-sigma", "n-sigma-live", "windows"]


def pooled(experiment: TraceExperiment) -> pl.DataFrame:
    """What one machine with all the cores leaves unserved. No placement does better."""
    scenario = experiment.scenario()
    total = np.nansum(scenario.replayed_readings()["cpu"], axis=0)
    return pl.DataFrame({"policy": "(pooled)", "unserved": unserved(total, scenario.hosts.cores)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fleet")
    parser.add_argument("--cores", type=int, nargs="+", default=[32, 64])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--policy", nargs="+", default=["period-aware", "joint", "oracle"])
    args = parser.parse_args()

    fleet = read_fleet(args.fleet)
    fleet = fleet.only("cpu")
    week = WEEK // fleet.step_s
    results = []
    for weeks in (3, 4):  # two weeks train and the next is replayed, twice over
        recording = TraceInputs(fleet=fleet.window(0, weeks * week))
        for cores in args.cores:
            experiment = TraceExperiment(
                FittedBundle(recording), EvaluateSettings(host=f"cpu={cores},memory=any")
            )
            summary = compare(experiment, RIVALS + args.policy, args.seeds).summary
            summary = pl.concat([summary.select("policy", "unserved"), pooled(experiment)])
            results.append(summary.with_columns(case=pl.lit(f"week {weeks}, {cores} cores")))
    cases = pl.concat(results).with_columns(pl.col("unserved") * 100)
    table = cases.pivot("case", index="policy", values="unserved")
    table = table.with_columns(mean=pl.mean_horizontal(pl.exclude("policy")))
    best = table.filter(pl.col("policy").is_in(RIVALS))["mean"].min()
    with pl.Config(tbl_rows=-1, tbl_cols=-1, float_precision=3, tbl_width_chars=160):
        print("Unserved demand, %", table.with_columns(over_best_rival=pl.col("mean") / best))


if __name__ == "__main__":
    main()
