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
    "gpu_utilization": ("GPUs held", format_share),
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
    "resizes": ("resizes", _number),
    "moves": ("moves", _number),
    "violation_rate": ("violations", format_share),
    "violation_severity": ("severity", format_share),
    "savings": ("savings", format_share),
}
BRIEF = [*list(SHOWN)[:11], "placement_failures"]
RANKED_BY = {
    "unserved": "unserved demand",
    "slowdown": "slowdown",
    "targets_met": "targets met",
    "hosts_in_use": "hosts in use",
}


def figures_in(rows: pl.DataFrame) -> list[str]:
    """The figures that say something about these rows."""
    telling = [name for name in SHOWN if rows[name].is_not_null().any()]
    rare = ("overload", "unserved", "placement_failures", "resizes", "moves")
    quiet = [name for name in (*rare, "gpu_utilization") if not rows[name].max()]
    quiet += ["hosts_in_use", "empty_hosts"] * (rows["hosts"].max() == 1)
    return [name for name in telling if name not in quiet or name == rows["ranked_by"][0]]


def interval(row: dict) -> str:
    figure = row["ranked_by"]
    low, high, show = row[f"{figure}_low"], row[f"{figure}_high"], SHOWN[figure][1]
    return "" if low is None else f"{show(low)} to {show(high)}"


def standing(row: dict) -> str:
    return "limit" if row["predictions"] == "perfect" else str(row["rank"] or "")


def label(row: dict) -> str:
    return row["policy"] + ", unchanged" * (row["kind"] == "unchanged")


def ratio(row: dict, against: str) -> str:
    """`0.45 (0.35 to 0.58)`, or the first alone if the stretches are too few for the rest."""
    ends = [row[f"vs_{against}{end}"] for end in ("", "_low", "_high")]
    typical, low, high = ("" if value is None else _factor(value) for value in ends)
    return f"{typical} ({low} to {high})" if low else typical


def _factor(value: float) -> str:
    return f"{value:.2f}" if 0.1 <= value < 10 else _number(float(f"{value:.2g}"))


def in_order(rows: pl.DataFrame) -> pl.DataFrame:
    """The record first, then the replays without a what-if's change, then the rest."""
    kinds = pl.col("kind").replace_strict({"recorded": 0, "unchanged": 1}, default=2)
    return rows.sort(kinds, maintain_order=True)


def comparisons(rows: pl.DataFrame) -> dict[str, list[str]]:
    """Each row's ratios of slowdown, or else the interval of the figure that ranks it."""
    records = rows.to_dicts()
    if rows["stretches"].is_null().all():
        return {"95% interval": [interval(row) for row in records]}
    main = "recorded" if rows["vs_recorded"].count() else "baseline"
    headings = {main: "recorded" if main == "recorded" else rows["baseline"].drop_nulls()[0]}
    headings |= {"unchanged": "unchanged"} if rows["vs_unchanged"].count() else {}
    return {f"vs {text}": [ratio(row, name) for row in records] for name, text in headings.items()}


def readable(rows: pl.DataFrame, brief: bool = False) -> pl.DataFrame:
    """One part's rows as text."""
    rows = in_order(rows)
    records = rows.to_dicts()
    columns = {"policy": list(map(label, records)), "rank": list(map(standing, records))}
    columns |= {"load": [f"{load:g}" for load in rows["load"]]} if (rows["load"] != 1).any() else {}
    for name in (name for name in figures_in(rows) if name in BRIEF or not brief):
        heading, show = SHOWN[name]
        columns[heading] = ["" if value is None else show(value) for value in rows[name]]
        columns |= comparisons(rows) if name == rows["ranked_by"][0] else {}
    return pl.DataFrame(columns)


def explain(rows: pl.DataFrame) -> str:
    """How to read the ranks and the columns."""
    first = rows.filter(kind="replay").row(0, named=True)
    figure, seeds = RANKED_BY[first["ranked_by"]], first["seeds"]
    text = f"Ranked by {figure} over {seeds} replays; overlapping intervals share a rank."
    if first["vs_baseline_low"] is not None:
        text = (
            f"Ranked by {figure} in {first['stretches']} separate stretches of the trace; policies "
            "that cannot be told apart share a rank. A vs column is the ratio of slowdowns in a "
            "typical stretch, with its 95% interval."
        )
    elif seeds == 1:
        text = "One seed gives no intervals, so the policies are not ranked."
    elif first["stretches"] is not None:
        text = f"Ranked by {figure} over {seeds} replays of this one short period."
    if rows["slowdown"].count():
        text += " Slowdown is a job's wait and run time over its run time (at least 10 s)."
    if rows["policy"].str.ends_with("@none").any():
        text += " @none goes without predictions."
    if (rows["predictions"] == "perfect").any():
        text += " A limit sees the future, which no scheduler can."
    return text
