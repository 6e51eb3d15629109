from collections.abc import Callable
from pathlib import Path

import polars as pl

from slackwater.core.progress import progress_bars
from slackwater.core.tables.inputs import MEASUREMENTS
from slackwater.pipelines.api._matrix import MatrixSource, read_measurements
from slackwater.pipelines.measuring.campaign import Campaign
from slackwater.pipelines.measuring.spec import read_spec


def measure(
    spec: Path | str,
    *,
    known: "MatrixSource | None" = None,
    save: Callable[[pl.DataFrame], object] | None = None,
) -> pl.DataFrame:
    """Run the commands of a TOML file on this machine, alone and in pairs; a row for each run.

    Pairs that `known` holds are not run again, and guide the choice of the others. `save` is
    handed whatever was measured, even if the work is interrupted.
    """
    path = Path(spec).expanduser()
    earlier = MEASUREMENTS.empty() if known is None else read_measurements(known)
    campaign = Campaign(path, read_spec(path), earlier)
    try:
        with progress_bars():
            campaign.run()
    finally:
        if save and len(campaign.table):
            save(campaign.table)
    return campaign.table
