"""The colours and kinds of trace that give all charts one look."""

from typing import Any

import polars as pl

from slackwater.core.units import DAY, HOUR

# Told apart in light and dark, and with the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, TEAL = (
    "#2f7ed8",
    "#e08a1e",
    "#2a9d6f",
    "#d6504a",
    "#9467bd",
    "#3aa6b9",
)
GREY = "#8a94a0"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, TEAL, "#b5832f", "#d377b0", GREY, "#7c9a2d")
FROM_ZERO: dict[str, Any] = {"yaxis": {"rangemode": "tozero"}}


def elapsed_unit(elapsed_s: pl.Series) -> tuple[str, int]:
    """The unit in which to draw these times, and its seconds."""
    return ("Days", DAY) if elapsed_s.to_numpy().max() > 2 * DAY else ("Hours", HOUR)


def line(x: Any, y: Any, name: str, colour: str | None = None, **style: Any) -> dict[str, Any]:
    """A line for a chart. `style` is Plotly's for lines, such as `dash="dot"`."""
    return {
        "x": x,
        "y": y,
        "name": name,
        "mode": "lines",
        "line": {"color": colour, "width": 1.6} | style,
    }


def band(x: Any, low: Any, high: Any, name: str) -> list[dict[str, Any]]:
    """The shaded range between two lines."""
    edge = {"x": x, "mode": "lines", "line": {"width": 0}, "legendgroup": name}
    shaded = {"y": high, "name": name, "fill": "tonexty", "fillcolor": "rgba(47,126,216,0.18)"}
    return [edge | {"y": low, "name": name, "showlegend": False}, edge | shaded]


def bars(x: Any, y: Any, name: str = "", colour: Any = None, **more: Any) -> dict[str, Any]:
    return {"type": "bar", "x": x, "y": y, "name": name, "marker": {"color": colour}} | more


def points(x: Any, y: Any, name: str = "", colour: Any = None, **more: Any) -> dict[str, Any]:
    marker = {"color": colour, "size": 7, "opacity": 0.75}
    return {"x": x, "y": y, "name": name, "mode": "markers", "marker": marker} | more
