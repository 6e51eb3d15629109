"""What to measure next, as a table."""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np
import polars as pl

from slackwater.core.errors import InputError, NotApplicable
from slackwater.predictors.completion.allocation import parse_setting
from slackwater.predictors.completion.interference import co_runners, learnable, pair_options
from slackwater.predictors.completion.matrix import INTERFERENCE, Matrix, unknown_workload
from slackwater.predictors.completion.probes import best_probes, single_options
from slackwater.predictors.completion.training_matrix import TrainingMatrix

DEFAULT_COUNT = 20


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
    if count < 1:
        raise InputError(f"the count of probes must be at least 1, not {count}")
    names = {name for matrix in matrices.values() for name in matrix.workloads}
    if workload is not None and workload not in names:
        raise unknown_workload(workload, names, "leave it out to get advice for a new workload")
    settings = {name for matrix in matrices.values() for name in matrix.settings}
    for setting, cost in (costs or {}).items():
        if setting not in settings:
            raise InputError(f"a cost is given for {setting!r}, which is no measured setting")
        if not 0 < cost < np.inf:
            raise InputError(f"the cost of {setting!r} must be above zero, not {cost}")
    usable = [matrix for matrix in matrices.values() if np.isfinite(matrix.values).any()]
    if not usable:
        raise NotApplicable("advice needs a measurements table with a finite value")
    rows = [row for m in usable for row in islice(_advice(m, workload, costs, by_time), count)]
    columns = ["axis", "setting", "rank", "gain", "cost", "cannot_run"]
    return pl.DataFrame(rows, columns, orient="row")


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
    prices = np.ones(len(names))
    if costs:
        usual = np.median(list(costs.values()))
        prices = np.array([costs.get(name, usual) for name in names])
    if by_time:
        prices = prices * np.exp(training.moments.mean[options]).max(axis=1)
        if matrix.axis == "scale_out":
            prices *= [parse_setting(name)[1] for name in names]
    for rank, probe in enumerate(best_probes(training, values, options, prices, workload or ""), 1):
        yield matrix.axis, names[probe.option], rank, probe.gain, prices[probe.option], probe.fails
