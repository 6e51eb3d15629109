"""Joining the pages into one HTML file that needs no network."""

from contextlib import suppress
from importlib import resources
from importlib.metadata import version

import jinja2

from slackwater.core.errors import NotApplicable
from slackwater.core.units import format_duration
from slackwater.reports.data import ReportData
from slackwater.reports.encode import encode_chart, encode_explorer, encode_grid
from slackwater.reports.page import PAGES, Block, Note, Page, Summary


def render(data: ReportData) -> tuple[str, str]:
    """The report, and the sentence that it opens with."""
    pages = dict(sorted(PAGES.all().items(), key=lambda item: item[1].order))
    summaries: dict[str, Summary] = {}
    for name, page in pages.items():
        with suppress(NotApplicable):
            if page.summarise:
                summaries[name] = page.summarise(data)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "chart": encode_chart,
        "grid": encode_grid,
        "explorer": encode_explorer,
        "kind": lambda b: type(b).__name__,
    }
    html = environment.get_template("report.html").render(
        data=data,
        extent=_extent(data),
        pages=pages,
        summaries=summaries,
        blocks={name: _blocks(page, data) for name, page in pages.items()},
        plotly=(resources.files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        version=version("slackwater"),
    )
    return html, next(iter(summaries.values())).finding


def _blocks(page: Page, data: ReportData) -> list[Block]:
    blocks: list[Block] = []
    try:
        for block in page.build(data):
            blocks.append(block)
    except NotApplicable as reason:
        blocks.append(Note(f"Nothing {'more ' * bool(blocks)}to show here: {reason}."))
    return blocks


def _extent(data: ReportData) -> str:
    start, end = data.info.start_time, data.info.end_time
    if start is None or end is None:
        return ""
    length = format_duration((end - start).total_seconds())
    dates = f", {start:%Y-%m-%d} to {end:%Y-%m-%d}" * data.info.real_dates
    return f"{data.info.workloads:,} workloads over {length}{dates}"
