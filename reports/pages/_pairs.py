"""The Performance page's account of pairs. Its tables are cut from the worst, never sampled."""

from collections.abc import Iterator

import polars as pl

from slackwater.core.units import format_share
from slackwater.predictors.completion.sharing import USUAL_LIMIT, by_workload, sharing, slowdowns
from slackwater.reports.page import Block, Fold, Grid, Text
from slackwater.reports.text.interference import findings

MOST_LISTED = 1_000
LIMITS = (1.05, 1.1, USUAL_LIMIT, 1.5, 2.0)


def _first(rows: pl.DataFrame, all_by: str) -> str:
    if len(rows) <= MOST_LISTED:
        return ""
    return f" These are the first {MOST_LISTED:,} of {len(rows):,}; `{all_by}` writes them all."


def _headed(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.head(MOST_LISTED).rename(lambda name: name.replace("_", " ").capitalize())


def pair_blocks(cells: pl.DataFrame) -> Iterator[Block]:
    pairs = slowdowns(cells)
    by_limit = {limit: sharing(pairs, limit) for limit in LIMITS}
    yield from map(Text, findings(pairs, by_limit[USUAL_LIMIT]))
    runs = pairs.filter(pl.col("slowdown").is_finite())
    yield Grid(
        "The worst pairs",
        _headed(runs.drop("bound").with_columns(pl.col("high").replace(float("inf"), None))),
        "Low and high bound the 90% interval, or the repeats of a measured pair."
        + _first(runs, "slackwater complete --out"),
        dict.fromkeys(("Slowdown", "Low", "High"), ".2f") | {"Cannot run": format_share},
    )
    if len(failing := pairs.filter(pl.col("slowdown").is_infinite())):
        yield Fold("Pairs that cannot run")
        yield Grid(
            "Pairs that cannot run",
            _headed(failing.select("workload", "beside", "measured", chance="cannot_run")),
            "Each is listed both ways round." + _first(failing, "slackwater complete --out"),
            {"Chance": format_share},
        )
    yield Fold("Noisy and sensitive workloads, and safe pairs")
    yield Grid(
        "What each workload causes and suffers",
        _headed(by_workload(pairs)),
        "Geometric means of slowdowns, and the count of co-runners beside which it cannot run.",
        dict.fromkeys(("Causes", "Suffers"), ".2f"),
    )
    saved = [
        (limit, len(s.safe), s.hosts, 1 - s.hosts / s.workloads, s.slowdown)
        for limit, s in by_limit.items()
    ]
    yield Grid(
        "What sharing saves",
        pl.DataFrame(saved, ["Limit", "Safe pairs", "Hosts", "Saved", "Slowdown"], orient="row"),
        "At most two workloads share a host, and any two are taken to fit one.",
        {"Limit": ".2f", "Saved": format_share, "Slowdown": ".2f"},
    )
    if len(safe := by_limit[USUAL_LIMIT].safe.sort("chosen", descending=True, maintain_order=True)):
        yield Grid(
            f"Pairs that are safe within {USUAL_LIMIT:g}",
            _headed(safe),
            "Both slowdowns stay within the bound at 90% confidence. The chosen pairs give the "
            "saving above." + _first(safe, "slackwater complete --pairs"),
            dict.fromkeys(("Slowdown", "Other slowdown", "Bound"), ".2f"),
        )
