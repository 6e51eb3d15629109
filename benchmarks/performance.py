"""Measure matrix completion and allocation on tables of measurements.

python benchmarks/performance.py speed MATRIX.csv...
python benchmarks/performance.py sparse MATRIX.csv...
python benchmarks/performance.py backtest MATRIX.csv...
python benchmarks/performance.py families MATRIX.csv...
python benchmarks/performance.py cells MATRIX.csv...
python benchmarks/performance.py allocate scout_scale_out.csv
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from slackwater.core.backtest.metrics.completion import relative_error
from slackwater.core.backtest.metrics.quantiles import coverage
from slackwater.predictors.completion.allocation import parse_setting
from slackwater.predictors.completion.assessment import assess
from slackwater.predictors.completion.cells import complete
from slackwater.predictors.completion.completer import Completer
from slackwater.predictors.completion.interference import Interference, learnable
from slackwater.predictors.completion.matrix import CELL, INTERFERENCE, Matrix, matrices
from slackwater.predictors.completion.models import svd
from slackwater.predictors.completion.names import family
from slackwater.predictors.completion.next_runs import next_runs
from slackwater.predictors.completion.performance import PerformanceModel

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
    return scores.pivot("model", index=["slice", "metric"], values="value").to_dicts()


def families(measurements: pl.DataFrame) -> Figures:
    """Whole families are hidden, even from the backtest, and come back with two random probes."""
    matrix, random = only_matrix(measurements), np.random.default_rng(0)
    labels, group = np.unique([family(name) for name in matrix.workloads], return_inverse=True)
    found: dict[str, list[np.ndarray]] = {"auto": [], "average": []}
    for fold in range(min(len(labels), 10)):
        hidden = group % 10 == fold
        known = matrix.take(~hidden)
        known = known.take_settings(~hidden) if matrix.axis == INTERFERENCE else known
        paired = matrix.axis == INTERFERENCE
        fits = {name: Completer.fit(learnable(known), name, [2]) for name in found}
        settings = Interference(known, fits["auto"]).co_runners if paired else known.settings
        for name in matrix.take(hidden).workloads:
            truth = np.array([matrix.measured(name).get(setting, np.nan) for setting in settings])
            ran = np.flatnonzero(np.isfinite(truth))
            for _ in range(-(-200 // len(matrix.workloads)) if len(ran) > 2 else 0):
                probes, rest = np.split(random.permutation(ran), [2])
                for model, fit in fits.items():
                    row = fit.complete({fit.settings[at]: truth[at] for at in probes}, name)
                    estimates = np.array(
                        [np.exp(row.centre), row.quantile(0.05), row.quantile(0.95)]
                    )
                    found[model].append(np.vstack([truth[rest], estimates[:, rest]]))
    scored = {model: np.hstack(parts) for model, parts in found.items()}
    actual, _, low, high = scored["auto"]
    errors = {model: relative_error(*cells[:2]) for model, cells in scored.items()}
    return [{**errors, "coverage": coverage(actual, high, low)}]


def cells(measurements: pl.DataFrame) -> Figures:
    """The error on unmeasured cells with a third as advised, against a random third and half.

    Advice starts from a random 8%, and is asked for again after each further 4%.
    """
    matrix = only_matrix(measurements)
    exists, paired = ~np.isnan(matrix.values), matrix.axis == INTERFERENCE

    def error(shown: np.ndarray) -> float:
        rows, columns = np.nonzero(shown)
        names = np.array(matrix.workloads)[rows], np.array(matrix.settings)[columns]
        keys = pl.DataFrame(dict(zip(("workload", "setting"), names, strict=True)))
        known = measurements.join(keys, on=keys.columns)
        hidden = measurements.join(known, on=CELL, how="anti").filter(pl.col("value").is_finite())
        both = hidden.join(complete(known), on=CELL)
        return relative_error(both["value"].to_numpy(), both["value_right"].to_numpy())

    def cost(workload: str, setting: str) -> float:
        return 1 if exists[matrix.row_of[workload], matrix.column_of[setting]] else np.inf

    errors = []
    for seed in range(3):
        order = np.random.default_rng(seed).random(exists.shape)
        order = np.triu(order) + np.triu(order, 1).T if paired else order
        shown = order < 0.08
        while (left := 1 / 3 - shown[exists].mean()) > 0:
            runs = next_runs(
                replace(matrix, values=np.where(shown, matrix.values, np.nan)), 0, cost
            )
            for run in islice(runs, int(np.ceil(min(left, 0.04) * exists.sum() / (1 + paired)))):
                shown[matrix.row_of[run.workload], matrix.column_of[run.setting]] = True
            shown |= shown.T if paired else False
        errors.append([error(shown), *(error(order < np.quantile(order, q)) for q in (1 / 3, 0.5))])
    names = "advised third", "random third", "random half"
    return [dict(zip(names, np.mean(errors, axis=0), strict=True))]


def allocate(measurements: pl.DataFrame) -> Figures:
    """Each workload hidden in turn, with its quartiles as targets and EC2 cores as the price."""
    matrix = only_matrix(measurements)
    machines = [parse_setting(setting) for setting in matrix.settings]
    prices = {machine: EC2_CORES[machine.partition(".")[2]] for machine, _ in machines}
    cores = np.array([prices[machine] * nodes for machine, nodes in machines])
    random, cases = np.random.default_rng(0), []
    for hidden, (name, values) in enumerate(zip(matrix.workloads, matrix.values, strict=True)):
        others, truth = matrix.take(np.arange(len(matrix.values)) != hidden), matrix.measured(name)
        completer = Completer.fit(others, probes=[0, 1, 2, 4])
        model = PerformanceModel({matrix.axis: others}, {matrix.axis: completer})
        for level in (0.25, 0.5, 0.75):
            target, asked = np.quantile(values[np.isfinite(values)], level), {}
            while len(asked) < 4 and (
                probe := model.options(name, asked).next_probe(target, prices)
            ):
                asked[probe.setting] = truth[probe.setting]
            plans = [(f"{count} by allocate", [*asked][:count]) for count in (2, 4)]
            plans += [("2 by probes", completer.advise())]
            plans += [("2 random", random.choice(matrix.settings, 2, False)) for _ in range(5)]
            for kind, probes in plans:
                options = model.options(name, {setting: truth[setting] for setting in probes})
                choice = options.allocate(target, prices).choices[0]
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
    benchmarks = {run.__name__: run for run in (speed, sparse, backtest, families, cells, allocate)}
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
