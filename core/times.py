"""Between the times in tables and the epoch seconds that computation uses."""

from datetime import UTC, datetime

import polars as pl


def seconds(column: str) -> pl.Expr:
    """A column of times as epoch seconds."""
    return pl.col(column).dt.epoch("us") / 1e6


def moment(time_s: float) -> datetime:
    return datetime.fromtimestamp(time_s, UTC)
