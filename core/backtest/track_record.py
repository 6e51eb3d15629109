"""Scoring an answer that was given earlier on the hourly rollups that have come since."""

from dataclasses import dataclass

import polars as pl

from slackwater.core.units import HOUR

SUMS = ("periods", "above", "error", "actual")


@dataclass(frozen=True, eq=False)
class Claim:
    """That a statistic of each period stays under a `bound`, except for a share of them.

    `rows` has `series`, `resource`, `time`, `bound` and `median`. The statistic is the mean of
    `column` over the period's hours if `level` is None, and otherwise that quantile of them.
    """

    kind: str
    result_id: str
    subject: str
    origin_s: int
    period_s: int
    allowed_above: float
    rows: pl.DataFrame
    column: pl.Expr
    level: float | None = 1.0

    @property
    def horizon_s(self) -> int:
        return int(self.rows["time"].dt.epoch("s").to_numpy().max()) + self.period_s - self.origin_s

    def scored_s(self, end_s: int) -> int:
        """Only whole periods count."""
        return max(min(end_s - self.origin_s, self.horizon_s) // self.period_s * self.period_s, 0)

    def score(self, hours: pl.DataFrame, end_s: int, tick_s: int = HOUR) -> pl.DataFrame:
        """`SUMS` for each resource, over the periods in which a series was there."""
        since_s = pl.col("time").dt.epoch("s") - self.origin_s
        hours = hours.filter(since_s >= 0, since_s < self.scored_s(end_s))
        hours = hours.select(
            "series", "resource", period=since_s // self.period_s, actual=self.column
        )
        actual = pl.col("actual")
        if self.level is None:
            statistic = actual.sum() / max(self.period_s / tick_s, 1)
        else:
            statistic = actual.quantile(self.level, "linear")
        keys = ["series", "resource", "period"]
        happened = hours.drop_nulls("actual").group_by(keys).agg(statistic)
        both = self.rows.with_columns(period=since_s // self.period_s).join(
            happened, keys, nulls_equal=True, maintain_order="left"
        )
        return both.group_by("resource", maintain_order=True).agg(
            periods=pl.len(),
            above=(actual > pl.col("bound") * (1 + 1e-6)).sum(),
            error=pl.when(pl.col("median").count() > 0).then(
                (actual - pl.col("median")).abs().sum()
            ),
            actual=actual.sum(),
        )
