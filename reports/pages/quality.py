"""What was read, what was set aside, and what was assumed."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from slackwater.core.tables.inputs import REJECTED, SOURCES
from slackwater.core.tables.profiles import FLEET_LOAD, PROFILES
from slackwater.core.units import format_duration, format_share
from slackwater.reports.data import ReportData
from slackwater.reports.drawing import FROM_ZERO, line
from slackwater.reports.page import Block, Chart, Figure, Figures, Grid, Note, Page, Summary


def summarise(data: ReportData) -> Summary:
    sources = data.table(SOURCES)
    read, rejected = sources["rows_read"].sum(), sources["rows_rejected"].sum()
    if not rejected:
        return Summary(f"{read:,} rows were read, and all were used.")
    return Summary(f"Of {read:,} rows, {rejected:,} had to be set aside, each with its reason.")


def _rejections(rejected: pl.DataFrame) -> Grid:
    kind = pl.col("reason").str.replace(r"'.*'", "'...'")
    reasons = rejected.group_by(kind.alias("Reason"), maintain_order=True).agg(
        pl.len().alias("Rows"),
        pl.first("malformed").alias("Malformed"),
        pl.format("{}, line {}", pl.first("file"), pl.first("line")).alias("First seen"),
    )
    caption = "The rejected view lists every one, with its file and line."
    return Grid("Rows set aside", reasons.sort("Rows", descending=True), caption)


def _gaps(data: ReportData) -> Iterator[Block]:
    resource = data.info.resources[0]
    profiles = data.table(PROFILES).filter(resource=resource)
    spans = float((profiles["readings"] / profiles["coverage"]).sum())
    yield Figures(
        [
            Figure(format_duration(data.info.step_s or 0), "between readings"),
            Figure(
                format_share(1 - float(profiles["readings"].sum()) / spans),
                "of steps within workloads' lives are gaps",
            ),
            Figure(
                f"{(profiles['too_new'] & profiles['alive']).sum():,}",
                "workloads are under three days old, and count at their request",
            ),
        ]
    )
    load = data.table(FLEET_LOAD).filter(resource=resource)
    if len(hours := data.with_gaps(load)) < 2:
        return
    yield Chart(
        "Workloads that ran",
        "Workloads that the collector lost, or sampled slowly, count as running.",
        [
            line(
                data.time_axis(hours["time"]),
                np.round(hours["workloads"].fill_null(0), 1),
                "Workloads",
            )
        ],
        data.time_title,
        "Workloads",
        FROM_ZERO,
        height=260,
    )


def build(data: ReportData) -> Iterator[Block]:
    sources, rejected = data.table(SOURCES), data.table(REJECTED)
    yield Grid(
        "Sources",
        sources.select(
            Source="source",
            Format="format",
            Read="rows_read",
            Used="rows_used",
            Rejected="rows_rejected",
        ),
        "Every row that was read is either used or rejected.",
    )
    yield from map(Note, dict.fromkeys("\n".join(filter(None, sources["notes"])).splitlines()))
    if data.info.normalised:
        yield Note("CPU and memory are relative amounts here, not cores and bytes.")
    if not data.info.real_dates:
        yield Note("The source has no real dates, so no weekday or date is named.")
    if len(rejected):
        yield _rejections(rejected)
    if data.info.resources:
        yield from _gaps(data)


PAGE = Page("Data quality", 90, build, summarise)
