"""How a table is declared. Validation, views, Dagster metadata and docs all derive from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import polars as pl

Kind = Literal["text", "float", "int", "bool", "time", "floats"]
TIME = pl.Datetime("us", "UTC")
_TYPES: dict[Kind, tuple[pl.DataType, str]] = {
    "text": (pl.String(), "VARCHAR"),
    "float": (pl.Float64(), "DOUBLE"),
    "int": (pl.Int64(), "BIGINT"),
    "bool": (pl.Boolean(), "BOOLEAN"),
    "time": (TIME, "TIMESTAMPTZ"),
    "floats": (pl.List(pl.Float64), "DOUBLE[]"),
}


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    description: str
    unit: str = ""
    required: bool = False

    @property
    def dtype(self) -> pl.DataType:
        return _TYPES[self.kind][0]

    @property
    def sql_type(self) -> str:
        return _TYPES[self.kind][1]

    @property
    def comment(self) -> str:
        return f"{self.description} ({self.unit})" if self.unit else self.description


@dataclass(frozen=True)
class Table:
    """A table of one trace. `key` names the columns that no two rows of one result share."""

    name: str
    description: str
    key: tuple[str, ...]
    columns: tuple[Column, ...]

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema({column.name: column.dtype for column in self.columns})

    def column(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)

    def empty(self) -> pl.DataFrame:
        return self._no_rows.clone()

    @cached_property
    def _no_rows(self) -> pl.DataFrame:
        return pl.DataFrame(schema=self.schema)

    def conform(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with the declared columns, order and types. Absent columns and NaN are null."""
        if unknown := set(frame.columns) - set(self.schema):
            raise ValueError(f"{self.name} declares no column {', '.join(sorted(unknown))}")
        if frame.is_empty():
            return self.empty()
        absent = [pl.lit(None).alias(name) for name in self.schema if name not in frame.columns]
        typed = frame.with_columns(absent).select(self.schema.names()).cast(self.schema)
        return typed.with_columns(pl.col(pl.Float64).fill_nan(None))
