from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.settings.rightsize import RightsizeSettings
from slackwater.core.tables.advice import ADVICE, IDLE_GPUS
from slackwater.core.tables.inputs import NAMESPACE_LIMITS
from slackwater.core.tables.scores import SCORES
from slackwater.pipelines.patch_folder import file_name, write_patches
from slackwater.pipelines.runner import HomePath, Runner
from slackwater.pipelines.steps._silence import LEFT_OUT
from slackwater.pipelines.steps.advice import STEP
from slackwater.predictors.rightsizing.follow_up import applied, changes_since
from slackwater.predictors.rightsizing.patches import patches
from slackwater.reports.text import follow_up
from slackwater.reports.text.patches import before_applying
from slackwater.reports.text.rightsizing import readable, savings, verdicts
from slackwater.warehouse.journal import earlier_advice, record_advice


@dataclass(frozen=True)
class Rightsizing:
    """`advice` has a row for each workload and resource, and `scores` holds the backtest.

    `table` is the advice for people: a row for each owner, with amounts as text. `changes` is what
    is new since the last advice, and `applied` what came of earlier advice. `faults` says what is
    unsafe today.
    """

    advice: pl.DataFrame
    scores: pl.DataFrame
    table: pl.DataFrame
    summary: str
    changes: pl.DataFrame
    applied: pl.DataFrame
    idle_gpus: pl.DataFrame
    faults: list[str]
    _ranges_known: bool = field(repr=False)

    def write_patches(self, folder: Path | str) -> tuple[list[Path], list[str]]:
        """Write a patch for each controller, in place of those that the folder had from us.

        Returns the files, and the owners with changes that no patch can make.
        """
        found, left = patches(self.advice)
        written = write_patches(Path(folder), found, self._ranges_known)
        return [Path(folder, file_name(patch.controller)) for patch in written], left


def rightsize(
    *,
    home: HomePath = None,
    trace: str | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> Rightsizing:
    """Requests and limits for each workload, each with its reason and its saving.

    `options` are the `[rightsize]` settings: lower_limits, min_change, history and overrides.
    """
    runner = Runner(home, trace, settings).configure(RightsizeSettings, **options)
    result, trace_read = runner.result(STEP), runner.trace
    advice, scores, idle = map(result.table, (ADVICE, SCORES, IDLE_GPUS))
    info, journal = trace_read.info, earlier_advice(trace_read)

    def readings(owners: list[str]) -> Fleet:
        own = advice.filter(pl.coalesce("owner", "workload").is_in(owners))["workload"]
        return trace_read.fleet(["oom", "throttled"], workloads=own.to_list())

    last = journal[max(journal)] if journal else ADVICE.empty()
    changes = changes_since(last, advice, runner.settings[RightsizeSettings].min_change)
    outcomes = applied(journal, advice, readings)
    ranges_known = bool((trace_read.table(NAMESPACE_LIMITS)["bound"] != "room").any())
    summary = [
        savings(advice, info),
        *verdicts(scores, result.metadata),
        *filter(None, [result.metadata.get(LEFT_OUT)]),
        *([follow_up.on_changes(changes, advice, max(journal))] if journal else []),
        *follow_up.on_held_back(advice),
        *follow_up.on_applied(outcomes, info.normalised),
        *follow_up.on_unsafe(advice),
        *follow_up.on_idle_gpus(idle),
        *before_applying(patches(advice)[0], ranges_known),
    ]
    record_advice(trace_read, advice)
    table, faults = readable(advice, info.normalised), follow_up.faults(advice, outcomes)
    return Rightsizing(
        advice, scores, table, "\n".join(summary), changes, outcomes, idle, faults, ranges_known
    )
