"""How earlier answers fared."""

from collections.abc import Iterator

import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.tables.long_range import TRACK_RECORD
from slackwater.core.units import counted, format_duration, format_share
from slackwater.reports.data import RESOURCE_NAMES, ReportData
from slackwater.reports.page import Block, Grid, Page, Summary, Text

_FINDINGS = {
    "plan": "the fleet's CPU was above the planned hosts' in {above} of hours",
    "runway": "demand was above the range in {above} of weeks",
    "forecast": "use was above the upper bound in {above} of periods",
}


def _findings(record: pl.DataFrame) -> Iterator[str]:
    for kind, finding in _FINDINGS.items():
        if len(rows := record.filter(kind=kind)):
            above, allowed = (
                format_share(
                    (rows[name] * rows["periods"]).to_numpy().sum() / rows["periods"].sum()
                )
                for name in ("above", "allowed_above")
            )
            answers = counted(rows["scored_result_id"].n_unique(), f"earlier {kind}")
            yield f"After {answers}, {finding.format(above=above)}, where {allowed} was allowed."


def summarise(data: ReportData) -> Summary:
    if not (findings := list(_findings(data.table(TRACK_RECORD)))):
        raise NotApplicable("nothing that an earlier answer covered has run since")
    return Summary(" ".join(findings))


def build(data: ReportData) -> Iterator[Block]:
    yield Text(summarise(data).finding)
    shares = {
        "Above the bound": "above",
        "Allowed": "allowed_above",
        "Error of the median": "error",
    }
    spans = {"Looked ahead": "horizon_s", "Scored so far": "scored_s"}
    rows = (
        data.table(TRACK_RECORD)
        .reverse()
        .select(
            Answer=pl.col("kind").str.to_titlecase(),
            For="subject",
            Resource=pl.col("resource").replace(RESOURCE_NAMES),
            Made=pl.col("origin").dt.strftime("%F %H:%M"),
            **spans,
            **shares,
        )
    )
    yield Grid(
        "Each earlier answer",
        rows,
        "A plan's bound is the CPU of all of its hosts together, so single hosts can have done "
        "worse. A runway's is its q90, and a forecast's the quantile nearest to q95.",
        dict.fromkeys(shares, format_share) | dict.fromkeys(spans, format_duration),
    )


PAGE = Page("Track record", 80, build, summarise)
