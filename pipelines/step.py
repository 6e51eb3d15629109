"""What a step is: it reads tables, computes, and writes tables."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import polars as pl

from slackwater.core.code_hash import code_hash
from slackwater.core.errors import NotApplicable
from slackwater.core.fleet import Fleet
from slackwater.core.registry import Registry
from slackwater.core.schema import Table
from slackwater.core.settings import Settings
from slackwater.core.settings.fields import Section
from slackwater.core.tables.inputs import READINGS, WORKLOADS
from slackwater.core.trace import TraceInfo
from slackwater.warehouse.manifest import StoredResult
from slackwater.warehouse.trace import CPU, Trace

Group = Literal["features", "predictors", "placement", "reports"]
InputFilter = Callable[[pl.DataFrame], pl.DataFrame]


@dataclass(frozen=True)
class Output:
    """What a step computed.

    `metadata` is a few headline numbers or phrases; Dagster plots the numbers over time. `files`
    hold what does not fit a table, such as a model's arrays.
    """

    tables: Mapping[Table, pl.DataFrame] = field(default_factory=dict)
    metadata: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    """A step's stored output, or the reason that it does not apply."""

    trace: Trace
    stored: StoredResult
    published: Path | None = None

    @property
    def skipped(self) -> str | None:
        return self.stored.skipped

    @property
    def metadata(self) -> dict[str, Any]:
        return self.required().stored.figures

    @property
    def file_names(self) -> list[str]:
        return list(self.stored.files)

    def required(self) -> "Result":
        if self.skipped:
            raise NotApplicable(self.skipped)
        return self

    def table(self, table: Table) -> pl.DataFrame:
        files = self.required().stored.tables.get(table.name, [])
        return table.conform(self.trace.home.read(files, table.schema.names()))

    def file(self, name: str) -> bytes:
        return self.trace.home.locate(self.required().stored.files[name]).read_bytes()


@dataclass(frozen=True)
class Context:
    """What a step may see: only what it declared, so that its fingerprint covers all of it."""

    step: "Step"
    trace: Trace
    settings: Settings
    upstream: Mapping[str, Result]

    @property
    def info(self) -> TraceInfo:
        if (info := self.step.info_of(self.trace)) is None:
            raise ValueError(f"the step {self.step.name} must list readings in `reads`")
        return info

    def table(self, table: Table) -> pl.DataFrame:
        """An input table, or the part that the step's filter keeps; empty if the trace has none."""
        self._must_declare(table)
        input_filter = self.step.input_filters.get(table)
        return input_filter(self.trace.table(table)) if input_filter else self.trace.table(table)

    def fleet(self, columns: Sequence[str] = CPU, **selection: Any) -> Fleet:
        """The readings as arrays; see `Trace.fleet`. Raises `NotApplicable` if there are none."""
        self._must_declare(READINGS)
        return self.trace.fleet(columns, **selection)

    def by_shard(self, work: Callable[[Fleet], Any], columns: Sequence[str] = CPU) -> list[Any]:
        """`work`'s answer for each shard of the workloads, in bounded memory."""
        self._must_declare(READINGS)
        return self.trace.map_shards(work, columns)

    def result(self, step: "Step") -> Result:
        return self.upstream[step.name]

    def earlier(self, step: "Step") -> list[Result]:
        """The kept results of a step in `scores`, which were made before the newest data came."""
        kept = self.step.to_score(self.trace)
        return [Result(self.trace, stored) for stored in kept if stored.step == step.name]

    def previous(self, table: Table) -> pl.DataFrame:
        """A table of the result that this one replaces, for work that need not be done again."""
        own = [r for r in self.trace.stored.results if r.step == self.step.name and not r.skipped]
        if own and all(map(self.trace.home.is_intact, own[-1].all_files())):
            return Result(self.trace, own[-1]).table(table)
        return table.empty()

    def _must_declare(self, table: Table) -> None:
        if table not in self.step.reads:
            raise ValueError(f"the step {self.step.name} must list {table.name} in `reads`")


@dataclass(frozen=True)
class Check:
    """A property of a result, shown in Dagster. `fault` says what is wrong, or returns None."""

    name: str
    description: str
    fault: Callable[[Result], str | None]
    blocking: bool = False


@dataclass(frozen=True, eq=False)
class Step:
    """A unit of work whose result is stored under a fingerprint of all that it depends on.

    `compute` raises `NotApplicable` to be skipped, with the reason.
    """

    name: str
    description: str
    group: Group
    compute: Callable[[Context], Output]
    writes: tuple[Table, ...] = ()
    reads: tuple[Table, ...] = ()
    settings: tuple[type[Section], ...] = ()
    # For a table in `reads`, the part that is used. A change to the rest leaves the result fresh.
    input_filters: Mapping[Table, InputFilter] = field(default_factory=dict)
    # For a section in `settings`, the fields that it does not use, and sees at their defaults.
    ignored_settings: Mapping[type[Section], Set[str]] = field(default_factory=dict)
    # Earlier steps: without one of `deps` this is skipped too, but not so for the optional ones.
    deps: tuple["Step", ...] = ()
    optional_deps: tuple["Step", ...] = ()
    # Earlier steps that are needed only under some settings.
    conditional_deps: Mapping["Step", Callable[[Settings], bool]] = field(default_factory=dict)
    # Steps whose results on less data it compares with what then happened.
    scores: tuple["Step", ...] = ()
    # Keep earlier results side by side, instead of replacing them.
    keep: bool = False
    # Its files go into the predictor bundle.
    exported: bool = False
    # Too slow to run unasked: `run` leaves it out, and later steps take its newest result, if any.
    on_demand: bool = False
    checks: tuple[Check, ...] = ()
    # Copies a result to where users look for it, and returns that path.
    publish: Callable[[Result], Path] | None = None

    @property
    def code_version(self) -> str:
        return code_hash(self.compute.__module__)

    def to_score(self, trace: Trace) -> list[StoredResult]:
        names, end_s = {step.name for step in self.scores}, trace.data_end_s
        kept = (r for r in trace.stored.results if r.step in names and not r.skipped)
        return [r for r in kept if r.data_end_s is None or r.data_end_s < (end_s or 0)]

    def info_of(self, trace: Trace) -> TraceInfo | None:
        """What it may know of the trace. The extent moves with every job, so few steps get it."""
        if WORKLOADS in self.reads and WORKLOADS not in self.input_filters:
            return trace.info
        if READINGS in self.reads:
            return replace(trace.info, start_time=None, end_time=None, workloads=0)
        return None


STEPS: Registry[Step] = Registry("step", "slackwater.pipelines.steps", "STEP")


def steps_except(*names: str) -> tuple[Step, ...]:
    """Every other step, for one that gathers their results. Name itself and those after it."""
    return tuple(STEPS.get(name) for name in STEPS.names() if name.replace("-", "_") not in names)
