"""Rows that a spreadsheet or a report adds up from the others."""

import polars as pl

from slackwater.core.resources import REQUESTS, RESOURCES
from slackwater.warehouse.parsing.rows import Rows

_TOTAL = r"(?i)^\W*(((grand|sub|cluster)[ -]?)?totals?|sum|summe|gesamt|totale)([\s:(].*)?\W*$"
# These also name real things, so their amounts must be the sum as well.
_PERHAPS = r"(?i)^\W*(all|overall|cluster|fleet|combined|all \w+)\W*$"
_AMOUNTS = (*RESOURCES, *REQUESTS, "weight")
_REASON = "it is the total of other rows"
_ROUNDING = 0.02


def set_totals_aside(rows: Rows, key: str, *, by_name: bool) -> None:
    """With `by_name`, a row that is called a total need not add up exactly."""
    unnamed = rows.frame[key].is_null()
    if unnamed.any() and _adds_up(rows.frame.filter(unnamed), rows.frame.filter(~unnamed)):
        rows.reject(pl.col(key).is_null(), _REASON, malformed=False)
    if "time" in rows.frame and rows.frame["time"].has_nulls():
        undated = pl.col("time").is_null() & pl.col(key).str.contains(_TOTAL)
        rows.reject(undated, _REASON, malformed=False)
    names = rows.frame[key].rle().struct.field("value")
    names = names.filter(names.str.contains(f"{_TOTAL}|{_PERHAPS}")).unique()
    sure, doubtful = (names.filter(names.str.contains(words)) for words in (_TOTAL, _PERHAPS))
    suspects = [*sure, *doubtful]
    others = rows.frame.remove(pl.col(key).is_in(suspects)) if suspects else None
    if others is None or others.is_empty():
        return
    totals = []
    for name in suspects:
        own = rows.frame.filter(pl.col(key) == name)
        if (by_name and name in sure) or _adds_up(own, others):
            totals.append(name)
    rows.reject(pl.col(key).is_in(totals), _REASON, malformed=False)


def _adds_up(own: pl.DataFrame, others: pl.DataFrame) -> bool:
    if "time" in own:
        others = others.join(own, "time", "semi")
    sums = [(own[name].sum(), others[name].sum()) for name in _AMOUNTS if name in own]
    stated = [(float(total), float(rest)) for total, rest in sums if total]
    return (
        len(others) >= 2 * len(own)
        and bool(stated)
        and all(abs(total - rest) <= _ROUNDING * rest for total, rest in stated)
    )
