"""DeepPlace against packing by requests and `joint`, on workloads and weeks that it never saw.

Usage: python benchmarks/deepplace.py FLEET.parquet --cores 32 64 [--also OTHER.parquet]
       python benchmarks/deepplace.py --ship placement/policies/learned/shipped.json

It trains on the first two weeks of a random half of the workloads. The other half is replayed
in weeks three and four, and so is all of any other fleet.
`--ship` trains the default weights instead, on a synthetic fleet.
"""

import argparse
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from fleets import read_fleet

from slackwater.bundle.as_of import TraceInputs
from slackwater.core.fleet import Fleet
from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.units import WEEK
from slackwater.pipelines.fitting import FittedBundle
from slackwater.placement.evaluation.compare import compare
from slackwater.placement.evaluation.trace_experiment import TraceExperiment
from slackwater.placement.learning.environment import PlacementEnv
from slackwater.placement.learning.episodes import Episodes
from slackwater.placement.learning.training import Progress, train
from slackwater.warehouse.synthetic.readings import synthetic_fleet

RIVALS = ["tetris", "requests:fit=best", "peak:percentile=95,fit=best", "joint", "oracle"]
POLICIES = [*RIVALS, "deepplace:shipped=true", "deepplace"]
SHIPPED_FLEET_SEED = 1001  # not the demo's


def trained(fleet: Fleet, iterations: int, seed: int) -> dict:
    began = time.process_time()
    *_, done = train(PlacementEnv(Episodes(fleet)), Progress.start(seed), iterations, seed)
    print(f"Trained in {time.process_time() - began:.0f} CPU seconds; penalty by iteration:")
    print(
        *(f"{iteration:.0f}: {penalty:.1f}" for iteration, penalty in done.curve[:, :2]), sep=", "
    )
    return dict(done.weights)


def ship(path: Path, iterations: int, seed: int) -> None:
    with TemporaryDirectory() as scratch:
        readings = Path(scratch, "readings.parquet")
        synthetic_fleet(SHIPPED_FLEET_SEED, 400).readings.write_parquet(readings)
        weights = trained(read_fleet(readings), iterations, seed)
    rounded = {name: values.astype(float).round(4).tolist() for name, values in weights.items()}
    path.write_text(json.dumps(rounded) + "\n")


def held_out(fleet: Fleet, weights: dict, cores: list[int], seeds: int) -> pl.DataFrame:
    fleet, results = fleet.only("cpu"), []
    for weeks in (3, 4):
        recording = TraceInputs(
            fleet=fleet.window(0, weeks * WEEK // fleet.step_s), policy_weights=weights
        )
        for size in cores:
            experiment = TraceExperiment(
                FittedBundle(recording), EvaluateSettings(host=f"cpu={size},memory=any")
            )
            summary = compare(experiment, POLICIES, seeds).summary
            results.append(summary.with_columns(case=pl.lit(f"week {weeks}, {size} cores")))
    cases = pl.concat(results).with_columns(pl.col("unserved", "utilization") * 100)
    means = cases.group_by("policy").agg(
        mean=pl.mean("unserved"), utilization=pl.mean("utilization")
    )
    table = cases.pivot("case", index="policy", values="unserved")
    return table.join(means, "policy", maintain_order="left")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fleet", nargs="?")
    parser.add_argument("--ship", type=Path)
    parser.add_argument("--cores", type=int, nargs="+", default=[32, 64])
    parser.add_argument("--also")
    parser.add_argument("--also-cores", type=int, nargs="+", default=[8, 16])
    parser.add_argument("--iterations", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    if args.ship:
        return ship(args.ship, args.iterations, args.seed)

    fleet = read_fleet(args.fleet)
    seen = np.random.default_rng(args.seed).permutation(len(fleet)) < len(fleet) // 2
    past = fleet.take(seen).window(0, 2 * WEEK // fleet.step_s)
    weights = trained(past, args.iterations, args.seed) | {"until_s": 0}
    with pl.Config(tbl_rows=-1, tbl_cols=-1, float_precision=3, tbl_width_chars=140):
        print("Unserved demand, %", held_out(fleet.take(~seen), weights, args.cores, args.seeds))
        if args.also:
            other = held_out(read_fleet(args.also), weights, args.also_cores, args.seeds)
            print("On the other fleet", other)


if __name__ == "__main__":
    main()
