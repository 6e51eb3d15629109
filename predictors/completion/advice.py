"""What to measure next, as a table."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from itertools import islice

import numpy as np
import polars as pl

from slackwater.core.errors import InputError, NotApplicable
from slackwater.predictors.completion.allocation import parse_setting
from slackwater.predictors.completion.interference import co_runners, learnable, pair_options
from slackwater.predictors.completion.matrix import INTERFERENCE, Matrix, unknown_workload
from slackwater.predictors.completion.next_runs import next_runs
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.probes import best_probes, single_options
from slackwater.predictors.completion.training_matrix import TrainingMatrix

DEFAULT_COUNT = 20
_CELLS = pl.Schema(
    dict.fromkeys(("workload", "axis", "setting"), pl.String())
    | {"rank": pl.Int64()}
    | dict.fromkeys(("gain", "cost", "cannot_run", "error"), pl.Float64())
    | {"pays": pl.Boolean()}
)


def advise(
    matrices: Mapping[str, Matrix],
    workload: str | None = None,
    count: int = DEFAULT_COUNT,
    costs: Mapping[str, float] | None = None,
    by_time: bool = False,
) -> pl.DataFrame:
    """Each axis's best probes, for a new workload or for a partly measured one.

    `costs` are by setting, and one that is left out costs their median. With `by_time`, a probe
    costs its setting's usual value times its nodes.
    """
    usable = _checked(matrices, count, costs)
    names = {name for matrix in matrices.values() for name in matrix.workloads}
    if workload is not None and workload not in names:
        raise unknown_workload(workload, names, "leave it out to get advice for a new workload")
    rows = [row for m in usable for row in islice(_advice(m, workload, costs, by_time), count)]
    columns = ["axis", "setting", "rank", "gain", "cost", "cannot_run"]
    return pl.DataFrame(rows, columns, orient="row")


def advise_cells(
    matrices: Mapping[str, Matrix],
    count: int = DEFAULT_COUNT,
    costs: Mapping[str, float] | None = None,
    by_time: bool = False,
    tolerance: float = PARAMS.tolerance,
) -> pl.DataFrame:
    """Each axis's most useful cells of any workload, with the fields of a `Run`."""

    def best(matrix: Matrix) -> Iterator[dict]:
        prices = _prices(matrix, matrix.settings, costs, by_time and matrix.axis != INTERFERENCE)
        runs = next_runs(matrix, tolerance, lambda _, setting: prices[matrix.column_of[setting]])
        for rank, run in enumerate(islice(runs, count), 1):
            yield {"axis": matrix.axis, "rank": rank} | asdict(run)

    rows = [row for matrix in _checked(matrices, count, costs) for row in best(matrix)]
    return pl.DataFrame(rows, _CELLS)


def _checked(
    matrices: Mapping[str, Matrix], count: int, costs: Mapping[str, float] | None
) -> list[Matrix]:
    """The matrices that can be learned from."""
    if count < 1:
        raise InputError(f"the count of probes must be at least 1, not {count}")
    settings = {name for matrix in matrices.values() for name in matrix.settings}
    for setting, cost in (costs or {}).items():
        if setting not in settings:
            raise InputError(f"a cost is given for {setting!r}, which is no measured setting")
        if not 0 < cost < np.inf:
            raise InputError(f"the cost of {setting!r} must be above zero, not {cost}")
    usable = [matrix for matrix in matrices.values() if np.isfinite(matrix.values).any()]
    if not usable:
        raise NotApplicable("advice needs a measurements table with a finite value")
    return usable


def _prices(
    matrix: Matrix, names: list[str], costs: Mapping[str, float] | None, by_time: bool
) -> np.ndarray:
    prices = np.ones(len(names))
    if costs:
        usual = np.median(list(costs.values()))
        prices = np.array([costs.get(name, usual) for name in names])
    if by_time:
        training = TrainingMatrix.of(learnable(matrix))
        prices = prices * np.exp(training.moments.mean.reshape(-1, len(names))).max(axis=0)
        if matrix.axis == "scale_out":
            prices *= [parse_setting(name)[1] for name in names]
    return prices


def _advice(
    matrix: Matrix, workload: str | None, costs: Mapping[str, float] | None, by_time: bool
) -> Iterator[tuple]:
    rows = learnable(matrix)
    training = TrainingMatrix.of(rows)
    values = np.full(len(rows.settings), np.nan)
    if workload in rows.row_of:
        values = rows.values[rows.row_of[workload]]
    options, names = single_options(training), rows.settings
    if matrix.axis == INTERFERENCE:
        options, names = pair_options(training), co_runners(training)
    prices = _prices(matrix, names, costs, by_time)
    for rank, probe in enumerate(best_probes(training, values, options, prices, workload or ""), 1):
        yield matrix.axis, names[probe.option], rank, probe.gain, prices[probe.option], probe.fails
