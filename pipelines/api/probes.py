from collections.abc import Mapping
from pathlib import Path

import polars as pl

from slackwater.core.schema import Column, Table
from slackwater.core.tables.inputs import MEASUREMENTS
from slackwater.core.tables.performance import PROBES
from slackwater.pipelines.api._matrix import MatrixSource, open_trace, read_measurements
from slackwater.predictors.completion.advice import DEFAULT_COUNT, advise
from slackwater.predictors.completion.cells import with_every_workload
from slackwater.warehouse.parsing.user_table import read_table_file

_COST = Column("cost", "float", "In any one unit", required=True)
_COSTS = Table("costs", "What probes cost.", ("setting",), (MEASUREMENTS.column("setting"), _COST))


def probes(
    matrix: "MatrixSource | None" = None,
    *,
    workload: str | None = None,
    count: int = DEFAULT_COUNT,
    costs: Mapping[str, float] | Path | str | None = None,
    by_time: bool = False,
    home: Path | str | None = None,
    trace: str | None = None,
    **reading: str | None,
) -> pl.DataFrame:
    """What to measure next on each axis, best first, for a new or a partly measured workload.

    `costs` maps settings to costs, or names a file with those two columns. `by_time` charges each
    probe its usual run time times its nodes.
    """
    if isinstance(costs, Path | str):
        costs = dict(read_table_file(Path(costs), _COSTS).rows())
    if matrix is None:
        measurements = open_trace(home, trace).trace.table(MEASUREMENTS)
    else:
        measurements = read_measurements(matrix, **reading)
    matrices = with_every_workload(measurements)
    return PROBES.conform(advise(matrices, workload, count, costs, by_time))
