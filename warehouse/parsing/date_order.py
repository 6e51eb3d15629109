"""Which number of a date such as 01.02.03 is the day, which the month and which the year."""

import re

import polars as pl

from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.lines import numbered_lines

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day-first", "month-first", "year-first"
MARK = r"[\s./,-]+"
_SHORT_YEAR = r"^\d\d\D.*\D\d\d$"
_WHOLE = rf"^([0-9]{{1,2}}){MARK}([0-9]{{1,2}}|[A-Za-z]{{3}}){MARK}([0-9]{{4}}|[0-9]{{2}})$"


def is_open(date: pl.Expr) -> pl.Expr:
    """Whether the date's meaning depends on the order."""
    first, middle, last = _numbers(date)
    is_short = date.str.contains(_SHORT_YEAR)
    return ((first != middle) | (is_short & (first != last))).fill_null(False)


def possible_orders(dates: pl.Series) -> list[str]:
    """The orders that fit these distinct dates best. One is an answer, and more are a doubt."""
    date = pl.col("date")
    first, middle, last = _numbers(date)
    is_short = date.str.contains(_SHORT_YEAR)
    found = dates.to_frame("date").filter(first.is_not_null())
    misfits = found.select(
        (~first.is_between(1, 31) | (middle > 12)).sum().alias(DAY_FIRST),
        (~first.is_between(1, 12) | middle.is_null() | (middle > 31)).sum().alias(MONTH_FIRST),
        (~is_short | (middle > 12) | ~last.is_between(1, 31)).sum().alias(YEAR_FIRST),
    ).row(0, named=True)
    orders = [order for order, count in misfits.items() if count == min(misfits.values())]
    if YEAR_FIRST not in orders or len(orders) == 1:
        return orders
    # Of a date's two ends, the year is the one that changes less.
    firsts, lasts, numeric = found.select(
        firsts=first.n_unique(), lasts=last.n_unique(), numeric=middle.is_not_null().any()
    ).row(0)
    if firsts < lasts:
        return [YEAR_FIRST]
    if firsts > lasts or not numeric:  # 01-Mar-24 is a convention, and 24-Mar-01 is not
        orders.remove(YEAR_FIRST)
    return orders


def dates_like(example: str, file: SourceFile) -> pl.Series:
    """The distinct dates in a file of text that begin a cell and are spelled as this one is."""
    _, mark, _, _, year = re.split(f"({MARK})", example)
    spelling = pl.escape_regex(mark).join([r"\d\d?", r"\w{1,3}", r"\d" * len(year)])
    cells = pl.col("text").str.extract_all(rf'(?-u)(^|[,;|\t"] *){spelling}($|[ T,;|\t"])')
    date = cells.explode().unique().str.extract(f"({spelling})")
    return pl.concat(lines.select(date).to_series() for lines in numbered_lines(file)).unique()


def _numbers(date: pl.Expr) -> list[pl.Expr]:
    """The middle one is null for a month's name."""
    fields = date.str.extract_groups(_WHOLE).struct
    return [fields[at].cast(pl.Int32, strict=False) for at in range(3)]
