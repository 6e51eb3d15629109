from collections.abc import Mapping
from pathlib import Path
from typing import Any

from slackwater.pipelines.runner import HomePath, Runner
from slackwater.pipelines.steps.report import STEP


def report(
    *, home: HomePath = None, trace: str | None = None, settings: Mapping[str, Any] | None = None
) -> Path:
    """Write a trace's HTML report, computing what it needs, and return its path.

    `settings` overrides slackwater.toml, as in `{"plan": {"risk": "2%"}}`.
    """
    runner = Runner(home, trace, settings)
    runner.result(STEP)
    return runner.home.report_path(runner.trace.name)
