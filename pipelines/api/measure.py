from collections.abc import Callable
from pathlib import Path

import polars as pl

from slackwater.core.progress import progress_bars
from slackwater.core.schema import Column, Table
from slackwater.core.tables.inputs import MEASUREMENTS
from slackwater.pipelines.api._matrix import MatrixSource, read_measurements
from slackwater.pipelines.measuring.campaign import Campaign
from slackwater.pipelines.measuring.spec import read_spec
from slackwater.warehouse.parsing.user_table import read_table_file

_KEY = ("workload", "axis", "setting")
_PAYS = Column("pays", "bool", "It is worth measuring")
_CELLS = Table("cells", "What to measure.", _KEY, (*map(MEASUREMENTS.column, _KEY), _PAYS))


def measure(
    spec: Path | str,
    *,
    known: "MatrixSource | None" = None,
    cells: pl.DataFrame | Path | str | None = None,
    save: Callable[[pl.DataFrame], object] | None = None,
) -> pl.DataFrame:
    """Run the commands of a TOML file on this machine, alone and in pairs; a row for each run.

    Pairs that `known` holds are not run again, and guide the choice of the others. `cells` is
    the advice of `probes(cells=True)`, of which the runs that pay are made. `save` is handed
    whatever was measured, even if the work is interrupted.
    """
    path = Path(spec).expanduser()
    earlier = MEASUREMENTS.empty() if known is None else read_measurements(known)
    if isinstance(cells, Path | str):
        cells = read_table_file(Path(cells), _CELLS)
    if cells is not None:
        cells = _CELLS.conform(cells).filter(pl.col("pays").fill_null(True))
    campaign = Campaign(path, read_spec(path), earlier)
    try:
        with progress_bars():
            campaign.run(cells)
    finally:
        if save and len(campaign.table):
            save(campaign.table)
    return campaign.table
