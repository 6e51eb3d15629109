"""A polars or pandas frame as a file, so that it is read and checked just as files are."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from slackwater.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "Path | str | pl.DataFrame | pl.LazyFrame | pd.DataFrame"


@contextmanager
def as_path(source: Source) -> Iterator[Path]:
    """The path that was given, or that of a temporary file named `frame`."""
    if isinstance(source, str | PathLike):
        yield Path(source).expanduser()
        return
    with TemporaryDirectory() as scratch:
        try:
            _as_polars(source).write_parquet(path := Path(scratch, "frame"))
        except (TypeError, ValueError, NotImplementedError, pl.exceptions.PolarsError) as error:
            raise InputError.at("frame", f"it cannot be read as a table ({error})") from None
        yield path


def _as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"it is a {type(frame).__name__}, not a path or a polars or pandas frame")
    if isinstance(frame.index, pd.DatetimeIndex) and not frame.index.name:
        frame = frame.rename_axis("time")
    # An index that only numbers the rows is no column, and one may repeat a column.
    index = [name for name in frame.index.names if name and name not in frame.columns]
    return pl.from_pandas(frame.reset_index(index) if index else frame)
