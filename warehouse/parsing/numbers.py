"""Numbers as people write them: decimal commas, grouped thousands and unit suffixes."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from slackwater.core.errors import InputError
from slackwater.warehouse.parsing.rows import Rows

_MISSING = ["nan", "na", "n/a", "#n/a", "null", "none", "-", "\\n"]
_PARTS = r"^([+-]?[\d.,]+(?:[eE][+-]?\d+)?)([A-Za-z%]*)$"
# For each decimal mark, its character and the one that then groups thousands.
_MARKS = {"point": (".", ","), "comma": (",", ".")}


def without_missing(text: pl.Expr) -> pl.Expr:
    """Null in place of the words that exports write for an empty cell."""
    return pl.when(~text.str.to_lowercase().is_in(_MISSING)).then(text)


def _pattern(decimal: str) -> str:
    mark, group = _MARKS[decimal]
    return rf"^[+-]?(\d*|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?$"


@dataclass
class Numbers:
    """Parses one file's numbers, and remembers the decimal mark once the file has shown it.

    A file with `doubtful_points`, such as one separated by semicolons, may mean 1234 by `1.234`.
    """

    decimal: str | None = None
    doubtful_points: bool = False

    @property
    def trusts_points(self) -> bool:
        return self.decimal == "point" or (self.decimal is None and not self.doubtful_points)

    def parse(self, rows: Rows, suffixes: Mapping[str, Mapping[str, float]]) -> None:
        """Turn the named columns into floats. Each maps the suffixes it allows to factors."""
        schema = rows.frame.schema
        names = [name for name in suffixes if not schema[name].is_numeric()]
        rows.frame = rows.frame.with_columns(
            pl.col(name).cast(pl.String)
            if name in names
            else _scaled(rows.frame[name], factors[""])
            for name, factors in suffixes.items()
        )
        if names and not self._parse_plain(rows, names, suffixes):
            rows.frame = rows.frame.with_columns(without_missing(pl.col(name)) for name in names)
            self._settle_decimal(rows, names)
            for name in names:
                values = rows.frame.select(self._value(name, suffixes[name])).to_series()
                rows.convert(name, values, "a number")

    def _parse_plain(
        self, rows: Rows, names: list[str], suffixes: Mapping[str, Mapping[str, float]]
    ) -> bool:
        if not self.trusts_points:
            return False
        plain = rows.frame.select(pl.col(n).cast(pl.Float64, strict=False) for n in names)
        if any(plain[name].null_count() > rows.frame[name].null_count() for name in names):
            return False
        scaled = (_scaled(plain[name], suffixes[name][""]) for name in names)
        rows.frame = rows.frame.with_columns(scaled)
        return True

    def _settle_decimal(self, rows: Rows, names: list[str]) -> None:
        if self.decimal:
            return
        cells = rows.frame.select("line", *(_parts(name).struct[0].alias(name) for name in names))
        value = pl.col("cell")
        marked = cells.unpivot(index="line", value_name="cell").filter(value.str.contains("[.,]"))
        point, comma = (value.str.contains(_pattern(mark)) for mark in _MARKS)
        points, commas = len(marked.filter(point & ~comma)), len(marked.filter(comma & ~point))
        if points or commas:
            self.decimal = "point" if points >= commas else "comma"
            return
        doubt = value.str.contains("[.,]" if self.doubtful_points else ",")
        for line, name, text in marked.filter(point & comma & doubt).head(1).rows():
            cause = f"{name} is '{text}', which may or may not group thousands"
            raise InputError.at(rows.file, f"{cause}; give --decimal point or comma", line)

    def _value(self, name: str, suffixes: Mapping[str, float]) -> pl.Expr:
        mark, group = _MARKS[self.decimal or "point"]
        digits, suffix = _parts(name).struct[0], _parts(name).struct[1]
        plain = digits.str.replace_all(group, "", literal=True).str.replace(mark, ".", literal=True)
        factor = suffix.replace_strict({s: float(f) for s, f in suffixes.items()}, default=None)
        return (
            pl.when(pl.col(name).str.to_lowercase().is_in(["inf", "+inf", "infinity", "∞"]))
            .then(float("inf"))
            .when(digits.str.contains(_pattern(self.decimal or "point")))
            .then(plain.cast(pl.Float64, strict=False) * factor)
        )


def without_nan(column: pl.Series) -> pl.Series:
    """Looking for NaN is much quicker than replacing it, and there seldom is one."""
    return column.fill_nan(None) if column.dtype.is_float() and column.is_nan().any() else column


def _scaled(column: pl.Series, factor: float) -> pl.Series:
    numbers = without_nan(column).cast(pl.Float64)
    return numbers if factor == 1 else numbers * factor


def _parts(name: str) -> pl.Expr:
    """The digits and the suffix, without the spaces or apostrophes that group thousands."""
    return pl.col(name).str.replace_all(r"[\s'\u2019]", "").str.extract_groups(_PARTS)


def parse_plain_numbers(rows: Rows, *names: str) -> None:
    """For formats that programs write: the named columns become floats."""
    Numbers("point").parse(rows, {name: {"": 1.0} for name in names})
