from collections.abc import Mapping
from pathlib import Path

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.schema import Column, Table
from slackwater.core.tables.inputs import MEASUREMENTS
from slackwater.core.tables.performance import PROBES
from slackwater.core.units import parse_share
from slackwater.pipelines.api._matrix import MatrixSource, open_trace, read_measurements
from slackwater.predictors.completion.advice import DEFAULT_COUNT, advise, advise_cells
from slackwater.predictors.completion.cells import with_every_workload
from slackwater.predictors.completion.parameters import PARAMS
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
    cells: bool = False,
    tolerance: float | str | None = None,
    home: Path | str | None = None,
    trace: str | None = None,
    **reading: str | None,
) -> pl.DataFrame:
    """What to measure next on each axis, best first, for a new or a partly measured workload.

    `costs` maps settings to costs, or names a file with those two columns. `by_time` charges each
    probe its usual run time times its nodes. With `cells`, the advice is for the whole matrix, and
    the column `pays` turns false once the expected error is within `tolerance` or hardly falls.
    """
    if cells and workload is not None:
        raise InputError("--cells chooses among all workloads, so leave out --workload")
    if tolerance is not None and not cells:
        raise InputError("--tolerance says when to stop measuring cells, so it needs --cells")
    if isinstance(costs, Path | str):
        costs = dict(read_table_file(Path(costs), _COSTS).rows())
    if matrix is None:
        measurements = open_trace(home, trace).trace.table(MEASUREMENTS)
    else:
        measurements = read_measurements(matrix, **reading)
    matrices = with_every_workload(measurements)
    if cells:
        enough = PARAMS.tolerance if tolerance is None else parse_share(tolerance)
        return advise_cells(matrices, count, costs, by_time, enough)
    return PROBES.conform(advise(matrices, workload, count, costs, by_time))
