from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slackwater.core.progress import progress_bars
from slackwater.pipelines.api.ingest import ingest
from slackwater.pipelines.events import take_in_events
from slackwater.pipelines.runner import HomePath, Runner
from slackwater.pipelines.saved_settings import save_settings
from slackwater.pipelines.step import STEPS
from slackwater.pipelines.steps.export import STEP as EXPORT
from slackwater.pipelines.steps.report import STEP as REPORT
from slackwater.warehouse.catalog import refreshing_once
from slackwater.warehouse.home import Home
from slackwater.warehouse.ingest.source import Ingested
from slackwater.warehouse.parsing.frames import Source


@dataclass(frozen=True)
class Run:
    """What was read, where the report is, and the answer and advice that it opens with."""

    ingested: Ingested
    report: Path
    answer: str
    what_to_do: str


def run(
    source: Source,
    *,
    home: HomePath = None,
    trace: str | None = None,
    replace: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> Run:
    """Ingest a source, materialize all that applies through Dagster, and write the report.

    The trace keeps the `settings`, such as `{"plan": {"host": "cpu=32,memory=256Gi"}}`, for later
    runs and reports. Those that say how to read a source hold for this one only.
    """
    ingested = ingest(source, home=home, trace=trace, replace=replace, settings=settings)
    take_in_events(Home(home), ingested.trace)
    save_settings(Home(home), ingested.trace, settings or {})
    return finish_run(ingested, home)


def finish_run(ingested: Ingested, home: HomePath) -> Run:
    steps = [step for step in STEPS.all().values() if not step.on_demand]
    with refreshing_once(Home(home)), progress_bars():
        if not all(map(Runner(home, ingested.trace).is_fresh, steps)):
            from slackwater.pipelines.orchestration.instance import materialize

            materialize(Home(home), ingested.trace)
    runner = Runner(home, ingested.trace)
    runner.result(EXPORT)  # puts the bundle back, should it have been deleted
    said = runner.result(REPORT).metadata
    return Run(
        ingested, runner.home.report_path(ingested.trace), said["answer"], said["what to do"]
    )
