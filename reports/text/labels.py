"""Why a workload has its label."""

import polars as pl

from slackwater.core.units import format_duration, format_share


def with_reasons(labels: pl.DataFrame) -> pl.DataFrame:
    """The result of `label_workloads`, with a `reason` in place of its figures."""
    reasons = [_reason(*row) for row in labels.select("label", "figure", "periods_s").iter_rows()]
    return labels.drop("figure", "periods_s").with_columns(pl.Series("reason", reasons, pl.String))


def _reason(label: str, figure: float | None, periods_s: list[float]) -> str:
    if figure is None:
        return "it never uses anything" if label == "idle" else "it has under three days of history"
    share = format_share(abs(figure))
    if label == "idle":
        return f"under 2% of its request {share} of the time"
    if label == "trending":
        return f"{'rises' if figure > 0 else 'falls'} by {share} of its mean a day"
    if label == "periodic":
        return f"repeats every {' and '.join(map(format_duration, periods_s))}: {share} of variance"
    return f"its standard deviation is {share} of its mean"
