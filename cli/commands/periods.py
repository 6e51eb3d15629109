from typing import Annotated

import slackwater
from slackwater.cli.options import DaskOption, HomeOption, OutOption, TraceOption, text_option
from slackwater.cli.output import emit


def command(
    show: Annotated[str, text_option("What to list.", "periods|shapes|labels|groups")] = "periods",
    home: HomeOption = None,
    trace: TraceOption = None,
    out: OutOption = None,
    dask: DaskOption = None,
) -> None:
    """Find what repeats in each workload, label it, and find what moves together.

    Example: slackwater periods --show labels --out labels.csv
    """
    frame = slackwater.periods(show, home=home, trace=trace)
    if out is None or out.suffix.lower() == ".csv":  # a cell cannot hold a list of parameters
        frame = frame.select(column for column in frame if not column.dtype.is_nested())
    emit(frame, out)
