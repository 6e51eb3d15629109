"""Charts and tables as the JSON that the page's script draws."""

import base64
import html
import math
from collections.abc import Callable, Mapping
from datetime import date, datetime
from typing import Any

import numpy as np
import polars as pl

from slackwater.core.units import format_duration, format_share
from slackwater.reports.drawing import BLUE, COLOURS, GREY, ORANGE
from slackwater.reports.page import Chart, Curves, Explorer, Grid

# Ours, not the trace's, and written in Plotly's own markup.
_MARKUP_KEYS = {"hovertemplate", "texttemplate"}
# A download holds plain numbers, so its headings name the unit that the shown text had.
_STORED_UNITS: dict[object, str] = {format_duration: "s", format_share: "share", ".1%": "share"}


def encode_chart(chart: Chart) -> dict[str, Any]:
    layout = {"colorway": COLOURS, "showlegend": len(chart.traces) > 1, **chart.layout}
    for axis, title in (("xaxis", chart.x), ("yaxis", chart.y)):
        layout[axis] = {"title": {"text": title}, **chart.layout.get(axis, {})}
    return _plain({"traces": chart.traces, "layout": layout}, lambda text: html.escape(text, False))


def encode_grid(grid: Grid) -> dict[str, Any]:
    """Values to sort and download by, and their shown text where the script cannot derive it."""
    columns = []
    for column in grid.frame:
        if len(column) and not column.count():
            continue
        values, style = column.to_list(), grid.formats.get(column.name)
        entry = {
            "name": column.name,
            "numeric": column.dtype.is_numeric(),
            "values": _plain(values, str),
        }
        if style in _STORED_UNITS:
            entry["unit"] = _STORED_UNITS[style]
        if style:
            show = style if callable(style) else f"{{:{style}}}".format
            entry["shown"] = ["" if _is_missing(value) else show(value) for value in values]
        columns.append(entry)
    return {"title": grid.title, "columns": columns}


def encode_explorer(explorer: Explorer) -> dict[str, Any]:
    return {
        "grid": encode_grid(explorer.grid),
        "findings": explorer.findings,
        "curves": [_encode_curves(curves) for curves in explorer.curves],
        "time": explorer.time_title,
    }


def _encode_curves(curves: Curves) -> dict[str, Any]:
    """Each point takes one byte, or 255 for a gap.

    It holds the cube root of its share of the workload's highest, so that a spike hides no detail.
    """
    tops = np.nan_to_num(np.hstack([curves.history, *curves.forecast.values()])).max(axis=1)

    def packed(values: np.ndarray) -> str:
        levels = np.round(254 * np.cbrt(values / np.where(tops > 0, tops, 1)[:, None]))
        return base64.b64encode(np.nan_to_num(levels, nan=255).astype(np.uint8).tobytes()).decode()

    return _plain(
        vars(curves)
        | {
            "tops": tops,
            "history": packed(curves.history),
            "forecast": {level: packed(values) for level, values in curves.forecast.items()},
            "colours": {"history": BLUE, "forecast": ORANGE, "request": GREY},
        },
        str,
    )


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
