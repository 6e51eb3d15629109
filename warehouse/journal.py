"""The advice that was given for a trace, by the time at which its readings then ended."""

from contextlib import suppress

import polars as pl

from slackwater.core.errors import HomeError
from slackwater.core.files import replacing
from slackwater.core.tables.advice import ADVICE
from slackwater.core.units import WEEK
from slackwater.warehouse.trace import Trace

_KEPT_S = 13 * WEEK
_MAX_ENTRIES = 200


def earlier_advice(trace: Trace) -> dict[int, pl.DataFrame]:
    """From before the latest readings, so that asking twice gives the same answer."""
    found = {}
    for time_s in (time_s for time_s in _entries(trace) if time_s < trace.end_s):
        path = trace.home.advice_path(trace.name) / f"{time_s}.parquet"
        try:
            found[time_s] = ADVICE.conform(pl.read_parquet(path.read_bytes()))
        except (OSError, ValueError, pl.exceptions.PolarsError):
            raise HomeError(f"{path} is damaged; delete it") from None
    return found


def record_advice(trace: Trace, advice: pl.DataFrame) -> None:
    folder = trace.home.advice_path(trace.name)
    with suppress(OSError):  # a home that is read-only still answers
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / f"{trace.end_s}.parquet") as draft, draft.open("wb") as file:
            advice.write_parquet(file)
        older = _entries(trace)[:-2]
        for time_s in {*older[:-_MAX_ENTRIES], *(t for t in older if t < trace.end_s - _KEPT_S)}:
            (folder / f"{time_s}.parquet").unlink()


def _entries(trace: Trace) -> list[int]:
    paths = trace.home.advice_path(trace.name).glob("*.parquet")
    return sorted(int(path.stem) for path in paths if path.stem.isdecimal())
