"""Joining the pages into one HTML file that needs no network."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import resources
from importlib.metadata import version
from pathlib import Path

import jinja2

from slackwater.core.errors import NotApplicable
from slackwater.core.units import format_duration
from slackwater.reports.data import ReportData
from slackwater.reports.encode import encode_chart, encode_explorer, encode_grid
from slackwater.reports.page import PAGES, Block, Fold, Heading, Note, Page, Summary

_COMMAND = re.compile(r"`((?:slackwater |--)[^`]*)`")


@dataclass(frozen=True)
class _Built:
    """`lacks` is why a page has nothing to show."""

    title: str
    summary: Summary | None
    blocks: list[Block]
    lacks: str | None = None


def render(data: ReportData) -> tuple[str, Summary]:
    """The report, and the summary that it opens with."""
    in_order = sorted(PAGES.all().items(), key=lambda item: item[1].order)
    pages = {name: _build(page, data) for name, page in in_order}
    summaries = {name: page.summary for name, page in pages.items() if page.summary}
    environment = _environment()
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "chart": encode_chart,
        "grid": encode_grid,
        "explorer": encode_explorer,
        "kind": lambda block: type(block).__name__,
        "folds": _folds,
        "around_commands": _COMMAND.split,
    }
    html = environment.get_template("report.html").render(
        data=data,
        extent=_extent(data),
        pages=pages,
        summaries=summaries,
        plotly=(resources.files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        version=version("slackwater"),
    )
    return html, next(iter(summaries.values()))


def render_index(folder: Path) -> str:
    """A page that links to the report of each trace in a home's folder of reports."""
    written = {
        page.parent.name: datetime.fromtimestamp(page.stat().st_mtime, UTC)
        for page in sorted(folder.glob("*/index.html"))
    }
    return _environment().get_template("index.html").render(written=written)


def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )


def _build(page: Page, data: ReportData) -> _Built:
    summary, blocks = None, []
    with suppress(NotApplicable):
        summary = page.summarise(data) if page.summarise else None
    try:
        for block in page.build(data):
            blocks.append(block)
    except NotApplicable as reason:
        if not blocks:
            return _Built(page.title, summary, [], str(reason))
        blocks.append(Note(f"Nothing more to show here: {reason}."))
    return _Built(page.title, summary, blocks)


def _folds(blocks: Sequence[Block]) -> list[tuple[str | None, list[Block]]]:
    """Runs of blocks, each with the title of the fold that hides it, if one does."""
    runs: list[tuple[str | None, list[Block]]] = [(None, [])]
    for block in blocks:
        if isinstance(block, Fold):
            runs.append((block.title, []))
        elif isinstance(block, Heading):
            runs.append((None, [block]))
        else:
            runs[-1][1].append(block)
    return [(title, run) for title, run in runs if run]


def _extent(data: ReportData) -> str:
    start, end = data.info.start_time, data.info.end_time
    if start is None or end is None:
        return ""
    length = format_duration((end - start).total_seconds())
    dates = f", {start:%Y-%m-%d} to {end:%Y-%m-%d}" * data.info.real_dates
    return f"{data.info.workloads:,} workloads over {length}{dates}"
