"""Rows of `evaluations` in words and units, for the terminal and the report alike."""

from collections.abc import Callable

import polars as pl

from slackwater.core.units import format_duration, format_share

Format = Callable[[float], str]


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


# Each figure's heading and format. The terminal has room for those in `BRIEF`.
SHOWN: dict[str, tuple[str, Format]] = {
    "utilization": ("utilization", format_share),
    "overload": ("overload", format_share),
    "unserved": ("unserved", format_share),
    "wait_s": ("wait", format_duration),
    "wait_p95_s": ("P95 wait", format_duration),
    "wait_max_s": ("longest wait", format_duration),
    "turnaround_s": ("turnaround", format_duration),
    "slowdown": ("slowdown", _number),
    "targets_met": ("targets met", format_share),
    "hosts_in_use": ("hosts in use", _number),
    "empty_hosts": ("empty hosts", format_share),
    "placement_failures": ("failures", _number),
    "violation_rate": ("violations", format_share),
    "violation_severity": ("severity", format_share),
    "savings": ("savings", format_share),
}
BRIEF = [*list(SHOWN)[:10], "placement_failures"]
RANKED_BY = {
    "unserved": "unserved demand",
    "slowdown": "slowdown",
    "targets_met": "targets met",
    "hosts_in_use": "hosts in use",
}


def figures_in(rows: pl.DataFrame) -> list[str]:
    """The figures that say something about these rows."""
    telling = [name for name in SHOWN if rows[name].is_not_null().any()]
    quiet = [n for n in ("overload", "unserved", "placement_failures") if not rows[n].max()]
    return [name for name in telling if name not in quiet or name == rows["ranked_by"][0]]


def interval(row: dict) -> str:
    figure = row["ranked_by"]
    low, high, show = row[f"{figure}_low"], row[f"{figure}_high"], SHOWN[figure][1]
    return "" if low is None else f"{show(low)} to {show(high)}"


def standing(row: dict) -> str:
    return "limit" if row["predictions"] == "perfect" else str(row["rank"] or "")


def readable(rows: pl.DataFrame, brief: bool = False) -> pl.DataFrame:
    """One part's rows as text, with the interval of the figure that ranks them."""
    figures = [name for name in figures_in(rows) if name in BRIEF or not brief]
    lines = []
    for row in rows.iter_rows(named=True):
        line = {"policy": row["policy"], "rank": standing(row)}
        line |= {"load": f"{row['load']:g}"} if (rows["load"] != 1).any() else {}
        for name in figures:
            heading, show = SHOWN[name]
            line[heading] = "" if row[name] is None else show(row[name])
            line |= {"95% interval": interval(row)} if name == row["ranked_by"] else {}
        lines.append(line)
    return pl.DataFrame(lines)


def explain(rows: pl.DataFrame) -> str:
    """How to read the ranks, and what the trace itself recorded."""
    figure, seeds = RANKED_BY[rows["ranked_by"][0]], rows["seeds"][0]
    text = f"Ranked by {figure} over {seeds} replays; overlapping intervals share a rank."
    if seeds == 1:
        text = "One seed gives no intervals, so the policies are not ranked."
    if rows["slowdown"].count():
        text += " Slowdown is a job's wait and run time over its run time (at least 10 s)."
    if (rows["predictions"] == "none").any():
        text += " @none goes without predictions."
    if (rows["predictions"] == "perfect").any():
        text += " A limit sees the future, which no scheduler can."
    for row in rows.drop_nulls("recorded_wait_s").head(1).iter_rows(named=True):
        text += (
            f" In the trace, the same jobs waited {format_duration(row['recorded_wait_s'])} on "
            f"average (P95 {format_duration(row['recorded_wait_p95_s'])}), with a slowdown of "
            f"{_number(row['recorded_slowdown'])}."
        )
    return text
