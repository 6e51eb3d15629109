"""Charts and tables as the JSON that the page's script draws."""

import html
import math
from collections.abc import Callable, Mapping
from datetime import date, datetime
from typing import Any

import numpy as np
import polars as pl

from slackwater.reports.page import COLOURS, Chart, Grid

MOST_GRID_ROWS = 15_000
# Ours, not the trace's, and written in Plotly's own markup.
_MARKUP_KEYS = {"hovertemplate", "texttemplate"}


def encode_chart(chart: Chart) -> dict[str, Any]:
    layout = {"colorway": COLOURS, "showlegend": len(chart.traces) > 1, **chart.layout}
    for axis, title in (("xaxis", chart.x), ("yaxis", chart.y)):
        layout[axis] = {"title": {"text": title}, **chart.layout.get(axis, {})}
    return _plain({"traces": chart.traces, "layout": layout}, lambda text: html.escape(text, False))


def encode_grid(grid: Grid) -> dict[str, Any]:
    """Values to sort and download by, and their shown text where the script cannot derive it."""
    columns = []
    for column in grid.frame.head(MOST_GRID_ROWS):
        values, style = column.to_list(), grid.formats.get(column.name)
        entry = {
            "name": column.name,
            "numeric": column.dtype.is_numeric(),
            "values": _plain(values, str),
        }
        if style:
            show = style if callable(style) else f"{{:{style}}}".format
            entry["shown"] = ["" if _is_missing(value) else show(value) for value in values]
        columns.append(entry)
    return {"title": grid.title, "columns": columns, "rows": len(grid.frame)}


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def _plain(value: Any, text: Callable[[str], str]) -> Any:
    if isinstance(value, float):
        return (
            float(f"{value:.5g}")
            if abs(value) < 1e5
            else round(value)
            if math.isfinite(value)
            else None
        )
    if isinstance(value, str):
        return text(value)
    if isinstance(value, Mapping):
        kept = {key: item for key, item in value.items() if item is not None}
        return {k: item if k in _MARKUP_KEYS else _plain(item, text) for k, item in kept.items()}
    if isinstance(value, pl.Series):
        return _plain(value.to_list(), text)
    if isinstance(value, np.ndarray | np.generic):
        return _plain(
            (value.astype("datetime64[s]") if value.dtype.kind == "M" else value).tolist(), text
        )
    if isinstance(value, list | tuple | range):
        return [_plain(item, text) for item in value]
    if isinstance(value, date):
        return f"{value:%Y-%m-%d %H:%M}" if isinstance(value, datetime) else str(value)
    return value
