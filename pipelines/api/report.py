import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.settings.plan import PlanSettings
from slackwater.core.tables.results import RESULTS
from slackwater.pipelines.runner import HomePath, Runner
from slackwater.pipelines.step import Result
from slackwater.pipelines.steps.report import STEP


def report(
    *, home: HomePath = None, trace: str | None = None, settings: Mapping[str, Any] | None = None
) -> Path:
    """Write a trace's HTML report, computing what it needs, and return its path.

    It follows the settings that the trace keeps. `settings` overrides them for this report only,
    as in `{"plan": {"risk": "2%"}}`.
    """
    return write_report(Runner(home, trace, settings))


def write_report(runner: Runner) -> Path:
    runner.result(STEP)
    return runner.home.report_path(runner.trace.name)


def asked_otherwise(runner: Runner) -> list[str]:
    """Which of `plan` and `evaluate` last computed an answer under other settings than these."""
    names = []
    for name, section in (("plan", PlanSettings), ("evaluate", EvaluateSettings)):
        answers = [r for r in runner.trace.stored.results if r.step == name and not r.skipped]
        if answers:
            stored = Result(runner.trace, answers[-1]).table(RESULTS)["settings"][0]
            given = runner.settings[section].model_dump(mode="json")
            # An earlier release recorded fewer settings.
            if any(given.get(key) != value for key, value in json.loads(stored)[name].items()):
                names.append(name)
    return names
