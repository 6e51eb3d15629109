"""Who harms whom, and who can share a host, in words."""

from typing import Any

import polars as pl

from slackwater.core.units import counted, format_share
from slackwater.predictors.completion.sharing import Sharing, by_workload

NAMED = 3


def _pair(row: dict[str, Any]) -> str:
    basis = "measured"
    if not row["measured"]:
        basis = f"inferred, 90% interval {row['low']:.2f} to {row['high']:.2f}"
        if row["cannot_run"] >= 0.01:
            basis += f", {row['cannot_run']:.0%} chance of not running"
    beside = "a copy of itself" if row["beside"] == row["workload"] else row["beside"]
    return f"{row['workload']} takes {row['slowdown']:.2f} times as long beside {beside} ({basis})"


def worst_pairs(pairs: pl.DataFrame, count: int = NAMED) -> list[str]:
    worst = pairs.filter(pl.col("slowdown").is_finite()).head(count)
    lead = "The worst pairs:" if len(worst) > 1 else "The worst pair:"
    return [f"{lead} {'; '.join(map(_pair, worst.iter_rows(named=True)))}."] if len(worst) else []


def failing_pairs(pairs: pl.DataFrame) -> list[str]:
    names = "workload", "beside"
    failing = pairs.filter(pl.col("slowdown").is_infinite())
    once = failing.group_by(one=pl.min_horizontal(names), other=pl.max_horizontal(names))
    if not len(measured := once.agg(pl.any("measured"))["measured"]):
        return []
    text = f"{counted(len(measured), 'pair')} cannot run at all"
    text += f" ({(~measured).sum():,} inferred)" * (not measured.all())
    if len(measured) == 1:
        return [f"{text}: {failing['workload'][0]} with {failing['beside'][0]}."]
    most = by_workload(pairs).sort("cannot_run", descending=True, maintain_order=True)
    return [f"{text}; {most['workload'][0]} is in {most['cannot_run'][0]:,} of them."]


def culprits(pairs: pl.DataFrame) -> list[str]:
    workloads = by_workload(pairs)

    def first(column: str) -> str:
        ranked = workloads.drop_nulls(column).sort(column, descending=True, maintain_order=True)
        top = ranked.head(min(NAMED, max(len(ranked) // 2, 1))).select("workload", column)
        return ", ".join(f"{name} ({mean:.2f})" for name, mean in top.rows())

    if len(workloads) < 2 or not first("causes"):
        return []
    return [
        f"The noisiest, by the mean slowdown that they cause: {first('causes')}.",
        f"The most sensitive, by the mean slowdown that they suffer: {first('suffers')}.",
    ]


def savings(shared: Sharing) -> list[str]:
    if not shared.pairs:
        return []
    rule = f"share a host or GPU with both slowdowns within {shared.limit:g}, at 90% confidence"
    if shared.safe.is_empty():
        return [f"No two of the {shared.workloads:,} workloads can {rule}."]
    saved = format_share(1 - shared.hosts / shared.workloads)
    return [
        f"{len(shared.safe):,} of {counted(shared.pairs, 'pair')} can {rule}. By twos, the "
        f"{shared.workloads:,} workloads need {counted(shared.hosts, 'host')} instead of one each, "
        f"which saves {saved}. Those that share take {shared.slowdown:.2f} times as long "
        "on average."
    ]


def findings(pairs: pl.DataFrame, shared: Sharing) -> list[str]:
    return [*worst_pairs(pairs), *failing_pairs(pairs), *culprits(pairs), *savings(shared)]
