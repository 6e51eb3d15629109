from pathlib import Path

import polars as pl

from slackwater.core.files import replacing
from slackwater.core.schema import Table
from slackwater.core.settings.plan import PlanSettings
from slackwater.core.tables.inputs import REJECTED, SOURCES, USER_TABLES
from slackwater.pipelines.step import Context, Output, Result, Step, steps_except
from slackwater.reports.data import ReportData
from slackwater.reports.render import render

PAGE = "index.html"
_EARLIER = steps_except("report", "export")


def compute(context: Context) -> Output:
    def table(table: Table, step: str | None = None) -> pl.DataFrame:
        writers = [s.name for s in _EARLIER if table in s.writes and step in (None, s.name)]
        if len(writers) > 1:
            raise ValueError(f"name the step whose {table.name} you want: {', '.join(writers)}")
        return context.upstream[writers[0]].table(table) if writers else context.table(table)

    def metadata(step: str) -> dict:
        return context.upstream[step].metadata

    planned = context.settings[PlanSettings]
    html, lead = render(
        ReportData(context.trace.name, context.info, table, metadata, context.fleet, planned)
    )
    said = {"answer": lead.finding, "what to do": " ".join(lead.actions)}
    return Output(metadata=said, files={PAGE: html.encode()})


def publish(result: Result) -> Path:
    home, content = result.trace.home, result.file(PAGE)
    target = home.report_path(result.trace.name)
    if not (target.exists() and target.read_bytes() == content):
        with home.draft() as draft, replacing(target, draft.folder) as path:
            target.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    return target


STEP = Step(
    "report",
    "One HTML file that opens offline: the answer, and the backtests behind it.",
    "reports",
    compute,
    reads=(*USER_TABLES, REJECTED, SOURCES),
    settings=(PlanSettings,),
    optional_deps=_EARLIER,
    publish=publish,
)
