"""Measure matrix completion and allocation on tables of measurements.

python benchmarks/performance.py speed MATRIX.csv...
python benchmarks/performance.py sparse MATRIX.csv...
python benchmarks/performance.py backtest MATRIX.csv...
python benchmarks/performance.py allocate scout_scale_out.csv
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from slackwater.core.backtest.metrics.completion import relative_error
from slackwater.core.backtest.metrics.quantiles import coverage
from slackwater.predictors.completion.allocation import cheapest, parse_setting
from slackwater.predictors.completion.assessment import assess
from slackwater.predictors.completion.cells import complete
from slackwater.predictors.completion.completer import Completer
from slackwater.predictors.completion.interference import learnable
from slackwater.predictors.completion.matrix import CELL, Matrix, matrices
from slackwater.predictors.completion.models import svd

Figures = list[dict[str, object]]
EC2_CORES = {"large": 2, "xlarge": 4, "2xlarge": 8}


def only_matrix(measurements: pl.DataFrame) -> Matrix:
    [matrix] = matrices(measurements).values()
    return matrix


def least_cpu_s(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def speed(measurements: pl.DataFrame) -> Figures:
    """A new row with its interval, against one refit of surprise's SVD at its tuned setting."""
    matrix = only_matrix(measurements)
    completer = Completer.fit(learnable(matrix), probes=[2])
    probes = dict.fromkeys(completer.advise(), float(np.nanmedian(np.exp(matrix.logs))))
    options, _ = svd.tune(matrix.logs)
    row_s = least_cpu_s(lambda: completer.complete(probes, "new").interval(), 50)
    refit_s = least_cpu_s(lambda: svd.factorise(matrix.logs, options, epochs=100), 3)
    return [{"new row, ms": 1e3 * row_s, "refit, ms": 1e3 * refit_s, "ratio": refit_s / row_s}]


def sparse(measurements: pl.DataFrame) -> Figures:
    """A fifth of the cells known, against surprise's SVD at its best setting in hindsight."""
    ours, rival, covered = [], [], []
    for seed in range(5 if len(measurements) < 10_000 else 1):
        known = measurements.sample(fraction=0.2, seed=seed)
        hidden = measurements.join(known, on=CELL, how="anti").filter(pl.col("value").is_finite())
        cells = hidden.join(complete(known), on=CELL, suffix="_guess")
        actual = cells["value"].to_numpy()
        ours.append(relative_error(actual, cells["value_guess"].to_numpy()))
        covered.append(coverage(actual, cells["high"].to_numpy(), cells["low"].to_numpy()))
        matrix = only_matrix(known)
        at = (
            [matrix.workloads.index(name) for name in cells["workload"]],
            [matrix.settings.index(name) for name in cells["setting"]],
        )
        fits = (svd.factorise(matrix.logs, options, epochs=100) for options in svd.GRID)
        rival.append([relative_error(actual, np.exp(fit.fitted[at])) for fit in fits])
    error, best = np.mean(ours), np.nanmin(np.mean(rival, axis=0))
    return [{"error": error, "svd": best, "ratio": error / best, "coverage": np.mean(covered)}]


def backtest(measurements: pl.DataFrame) -> Figures:
    """The figures of the report page, for two probes."""
    scores = assess(learnable(only_matrix(measurements))).scores
    shown = scores.filter((pl.col("metric") != "coverage") | (pl.col("model") == "kin"))
    return shown.pivot("model", index=["slice", "metric"], values="value").to_dicts()


def allocate(measurements: pl.DataFrame) -> Figures:
    """Each workload hidden in turn, with its median as the target and EC2 cores as the price."""
    matrix = only_matrix(measurements)
    machines = [parse_setting(setting) for setting in matrix.settings]
    prices = {machine: EC2_CORES[machine.partition(".")[2]] for machine, _ in machines}
    cores = np.array([prices[machine] * nodes for machine, nodes in machines])
    random, cases = np.random.default_rng(0), []
    for hidden, (name, values) in enumerate(zip(matrix.workloads, matrix.values, strict=True)):
        others = matrix.take(np.arange(len(matrix.values)) != hidden)
        completer = Completer.fit(others, probes=[2, 4])
        plans = [("advised", completer.advise()), ("4 advised", completer.advise(count=4))]
        plans += [("random", random.choice(matrix.settings, 2, replace=False)) for _ in range(10)]
        for kind, probes in plans:
            row = completer.complete({s: matrix.measured(name)[s] for s in probes}, name)
            for level in (0.25, 0.5, 0.75):
                target = np.quantile(values[np.isfinite(values)], level)
                choice = cheapest(row, target, prices)
                at, costs = matrix.settings.index(choice.setting), cores * values
                overspend = costs[at] / costs[values <= target].min()
                cases.append((kind, level, choice.meets, bool(values[at] <= target), overspend))
    names = ["probes", "target quantile", "accepted", "met", "cost"]
    cost = pl.col("cost").filter("accepted", pl.col("cost").is_finite())
    costs_seen = [cost.mean().alias("mean cost"), cost.median().alias("median cost")]
    return (
        pl.DataFrame(cases, names, orient="row")
        .group_by(names[:2], maintain_order=True)
        .agg(pl.mean("accepted"), pl.col("met").filter("accepted").mean(), *costs_seen, pl.len())
        .to_dicts()
    )


def main() -> None:
    benchmarks = {run.__name__: run for run in (speed, sparse, backtest, allocate)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("matrices", type=Path, nargs="+")
    arguments = parser.parse_args()
    rows = []
    for path in arguments.matrices:
        measurements = pl.read_csv(path, schema_overrides={"value": pl.Float64})
        rows += [
            {"matrix": path.stem} | row for row in benchmarks[arguments.benchmark](measurements)
        ]
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3):
        print(pl.DataFrame(rows, infer_schema_length=None))


if __name__ == "__main__":
    main()
