"""From a completed interference matrix: who harms whom, and which workloads can share a host."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from slackwater.predictors.completion.anti_affinity import check_limit, within
from slackwater.predictors.completion.matrix import INTERFERENCE

USUAL_LIMIT = 1.2


def slowdowns(cells: pl.DataFrame) -> pl.DataFrame:
    """Each workload's slowdown beside each co-runner, worst first, less the fallbacks.

    Columns: workload, beside, slowdown, low, high, bound, cannot_run and measured.
    """

    def ratio(column: str, of_rates: str) -> pl.Expr:
        return (pl.col("alone") / pl.col(of_rates)).fill_null(pl.col(column))

    return (
        cells.filter(axis=INTERFERENCE, fallback=False)
        .select(
            "workload",
            beside="setting",
            slowdown=ratio("value", "value"),
            low=ratio("low", "high"),
            high=ratio("high", "low"),
            bound=ratio("bound", "bound"),
            cannot_run="cannot_run",
            measured="measured",
        )
        .sort("slowdown", "cannot_run", descending=True, maintain_order=True)
    )


def by_workload(pairs: pl.DataFrame) -> pl.DataFrame:
    """The geometric mean of the slowdowns that each `causes` and `suffers`, the noisiest first.

    Pairs that cannot run are not in the means, but are counted.
    """
    slowdown = pl.col("slowdown")
    mean = slowdown.filter(slowdown.is_finite()).log().mean().exp()
    causes = pairs.group_by(workload="beside").agg(causes=mean)
    suffers = pairs.group_by("workload").agg(suffers=mean, cannot_run=slowdown.is_infinite().sum())
    both = causes.join(suffers, on="workload", how="full", coalesce=True)
    return both.sort("causes", "workload", descending=[True, False], nulls_last=True)


@dataclass(frozen=True)
class Sharing:
    """`safe` has each pair once whose slowdowns both stay within the limit, the mildest first.

    Its columns are workload, beside, slowdown, other_slowdown, bound, measured and `chosen`, which
    marks one way to put the workloads on hosts by twos.
    """

    limit: float
    workloads: int
    safe: pl.DataFrame

    @property
    def pairs(self) -> int:
        return self.workloads * (self.workloads - 1) // 2

    @property
    def hosts(self) -> int:
        return self.workloads - len(self.safe.filter("chosen"))

    @property
    def slowdown(self) -> float:
        """The mean among the workloads that share."""
        both = self.safe.filter("chosen").select("slowdown", "other_slowdown").to_numpy()
        return float(both.mean()) if both.size else 1.0


def sharing(pairs: pl.DataFrame, limit: float = USUAL_LIMIT) -> Sharing:
    """From `slowdowns`, by the rule with which a plan keeps workloads apart."""
    check_limit(limit)
    names = pl.concat([pairs["workload"], pairs["beside"]]).unique().sort()
    reverse = pairs.rename({"workload": "beside", "beside": "workload"})
    safe = (
        pairs.filter(pl.col("workload") < pl.col("beside"))
        .join(reverse, on=["workload", "beside"])
        .select(
            "workload",
            "beside",
            "slowdown",
            other_slowdown="slowdown_right",
            bound=pl.max_horizontal("bound", "bound_right"),
            measured=pl.col("measured") & pl.col("measured_right"),
        )
        .sort("bound", "workload", "beside")
    )
    safe = safe.filter(within(safe["bound"].to_numpy(), limit))
    ends = safe.select(pl.col("workload", "beside").cast(pl.Enum(names)).to_physical()).to_numpy()
    return Sharing(limit, len(names), safe.with_columns(chosen=_matching(ends, len(names))))


def _matching(edges: np.ndarray, count: int) -> np.ndarray:
    """Which edges to take so that no two meet: those with the fewest partners choose first."""
    number = np.full((count, count), -1)
    number[edges[:, 0], edges[:, 1]] = number[edges[:, 1], edges[:, 0]] = np.arange(len(edges))
    chosen = np.zeros(len(edges), bool)
    while (partners := (number >= 0).sum(axis=1)).any():
        one = np.argmin(np.where(partners > 0, partners, count))
        others = np.flatnonzero(number[one] >= 0)
        other = others[np.lexsort((number[one, others], partners[others]))[0]]
        chosen[number[one, other]] = True
        number[[one, other]] = number[:, [one, other]] = -1
    return chosen
