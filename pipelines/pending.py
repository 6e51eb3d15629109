"""Results that a query would read, but that are missing or older than their trace's data."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from slackwater.core.errors import SlackwaterError
from slackwater.core.settings import Settings
from slackwater.core.tables import all_tables
from slackwater.core.tables.inputs import SOURCES
from slackwater.core.tables.results import RESULTS
from slackwater.core.tables.scores import SCORES
from slackwater.warehouse.catalog import Gap, is_input
from slackwater.warehouse.home import Home
from slackwater.warehouse.manifest import StoredResult
from slackwater.warehouse.trace import Trace

if TYPE_CHECKING:
    from slackwater.pipelines.runner import Runner
    from slackwater.pipelines.step import Step


@dataclass(frozen=True)
class Pending:
    """A step's result for one trace. `stale` is the one that it would replace, if any."""

    trace: Trace
    step: "Step"
    stale: StoredResult | None

    @property
    def fault(self) -> str:
        state = "is out of date" if self.stale else "has not been computed"
        return f"the result of {self.step.name} for the trace {self.trace.name} {state}"

    def gaps(self) -> Iterator[Gap]:
        """`scores` gathers the figures of whichever steps have run, so it lacks no other's."""
        message = f"{self.fault}; run the query as `slackwater sql QUERY`, which sees to that"
        stale_id = self.stale.result_id if self.stale else None
        for table in self.step.writes:
            if table is not SCORES or (self.stale and not self.stale.skipped):
                yield Gap(table, self.trace.name, stale_id, message)

    def compute(self) -> None:
        _as_last_asked(self.trace, self.step).result(self.step)


def pending(home: Home, names: Collection[str]) -> list[Pending]:
    """What the tables among these names are waiting for, in every trace."""
    tables, found = _result_tables(names), []
    for trace in _traces(home) if tables else ():
        newest = _newest(trace)
        if SCORES.name not in tables and all(_is_current(trace, table) for table in tables):
            continue  # the usual case, which need not load any step
        for step in _writers(tables):
            result = newest.get(step.name)
            if step.on_demand and step.keep:
                continue  # its table is the record of what was asked, and may be empty
            if result is None or _is_stale(trace, step, result):
                found.append(Pending(trace, step, result))
    return found


def excuses(home: Home, names: Collection[str]) -> Iterator[Gap]:
    """Why these tables may be empty though nothing is pending: their steps did not run."""
    tables = _result_tables(names)
    traces = _traces(home)
    for step in _writers(tables):
        results = [(trace.name, _newest(trace).get(step.name)) for trace in traces]
        for name, result in results:
            if result is None and SCORES in step.writes and not step.on_demand:
                cause = f"{step.name} has not run; slackwater report --trace {name} runs every step"
                yield Gap(SCORES, name, None, f"scores is not complete, since {cause}")
            elif result and all(other and other.skipped for _, other in results):
                message = f"{step.name} does not apply to the trace {name}: {result.skipped}"
                yield from (Gap(t, name, None, message) for t in step.writes if t is not SCORES)


def _result_tables(names: Collection[str]) -> set[str]:
    tables = (table for name, table in all_tables().items() if name in names)
    return {table.name for table in tables if not is_input(table) and table is not RESULTS}


def _writers(tables: set[str]) -> list["Step"]:
    if not tables:
        return []
    from slackwater.pipelines.step import STEPS

    return [step for step in STEPS.all().values() if tables & {t.name for t in step.writes}]


def _traces(home: Home) -> list[Trace]:
    return [Trace(home, name, stored) for name, stored in home.traces().items()]


def _is_current(trace: Trace, table: str) -> bool:
    newest = _newest(trace).values()
    return any(table in result.tables and _is_after_last_ingest(trace, result) for result in newest)


def _newest(trace: Trace) -> dict[str, StoredResult]:
    return {result.step: result for result in trace.stored.results}


def _record(trace: Trace, result: StoredResult, column: str) -> Any:
    return trace.home.read(result.tables[RESULTS.name], [column]).item()


def _is_after_last_ingest(trace: Trace, result: StoredResult) -> bool:
    ingested = trace.home.read(trace.files(SOURCES), ["ingested"]).to_series().max()
    return bool(_record(trace, result, "created") > ingested)


def _is_stale(trace: Trace, step: "Step", result: StoredResult) -> bool:
    """A new release or other settings alone leave an answer as it was given."""
    if step.on_demand or (not result.skipped and _is_after_last_ingest(trace, result)):
        return False
    try:
        return _as_last_asked(trace, step).result_id(step) != result.result_id
    except SlackwaterError:  # settings of an earlier release; computing it says which
        return True


def _as_last_asked(trace: Trace, step: "Step") -> "Runner":
    """A runner with the options that the step, and those before it, were last given."""
    from slackwater.pipelines.runner import Runner

    runner = Runner(trace.home.path, trace.name)
    given, newest = dict(runner.settings.given), _newest(trace)
    for result in map(newest.get, _lineage(step)):
        if result and not result.skipped:
            given |= json.loads(_record(trace, result, "settings"))
    runner.settings = Settings(given)
    return runner


def _lineage(step: "Step") -> Iterator[str]:
    for earlier in (*step.deps, *step.optional_deps, *step.conditional_deps):
        yield from _lineage(earlier)
    yield step.name
