"""Running steps: a stored result is reused until its fingerprint changes."""

import json
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl

from slackwater.core.errors import HomeError, NotApplicable
from slackwater.core.fingerprint import fingerprint
from slackwater.core.progress import progress_bars, track
from slackwater.core.schema import Table
from slackwater.core.settings import Settings, section_name
from slackwater.core.settings.fields import Section
from slackwater.core.tables.results import RESULTS
from slackwater.pipelines.saved_settings import overridden, saved_settings
from slackwater.pipelines.step import Context, InputFilter, Output, Result, Step
from slackwater.reports.text.settings import what_if
from slackwater.warehouse.catalog import refresh_catalog
from slackwater.warehouse.draft import Draft
from slackwater.warehouse.home import Home
from slackwater.warehouse.manifest import StoredFile, StoredResult, content_name
from slackwater.warehouse.trace import Trace

HomePath = Path | str | None
log = logging.getLogger("slackwater.notes")


class Runner:
    """The steps of one trace, as it stood when this was made, under one set of settings."""

    def __init__(
        self,
        home: HomePath = None,
        trace: str | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.home = Home(home)
        self.trace = Trace.open(self.home, trace)
        self._saved = saved_settings(self.home, self.trace.name)
        self.settings = Settings.read(self.home.path).merge(self._saved).merge(settings or {})

    def configure(self, section: type[Section], /, **options: Any) -> "Runner":
        """Override settings with the options that are not None."""
        self.settings = self.settings.override(section, **options)
        return self

    def result(self, step: Step) -> Result:
        """The step's result, computing whatever is missing or stale on the way."""
        if differing := list(overridden(self._saved, self.settings)):
            log.info(what_if(differing, self.trace.name))
        known = len(self.trace.stored.results)
        try:
            with progress_bars():
                result = self._result(step)
            if self._newest(step).result_id != result.stored.result_id:
                # An answer that is asked for again becomes the `latest` again, if it can be noted.
                with suppress(HomeError), self.home.draft() as draft:
                    self._commit(step, result.stored, draft)
        finally:
            if len(self.trace.stored.results) > known:
                refresh_catalog(self.home)
        if step.publish and not result.skipped:
            return replace(result, published=step.publish(result))
        return result

    def is_fresh(self, step: Step) -> bool:
        return self._stored(self.result_id(step)) is not None

    def _result(self, step: Step) -> Result:
        result_id = self.result_id(step)
        return Result(self.trace, self._stored(result_id) or self._compute(step, result_id))

    def _deps(self, step: Step) -> list[Step]:
        return [
            *step.deps,
            *(s for s, wanted in step.conditional_deps.items() if wanted(self.settings)),
        ]

    def result_id(self, step: Step) -> str:
        inputs = [self._content(table, step.input_filters.get(table)) for table in step.reads]
        info = repr(step.info_of(self.trace))
        needed = [self.result_id(earlier) for earlier in self._deps(step)]
        used = [
            self._newest(s).result_id if s.on_demand else self.result_id(s)
            for s in step.optional_deps
        ]
        used += sorted(earlier.result_id for earlier in step.to_score(self.trace))
        parts = (step.name, step.code_version, self._settings(step), inputs, info, needed, used)
        return fingerprint(self.trace.name, *parts)

    def _content(self, table: Table, input_filter: InputFilter | None) -> object:
        """Files are named after their content; a filtered table has to be read."""
        if input_filter is None:
            return [file.path for file in self.trace.files(table)]
        return _digest(self.home.path, table, tuple(self.trace.files(table)), input_filter)

    def _declared(self, step: Step) -> Settings:
        """Only what a step declares is passed on; anything else would escape the fingerprint."""
        sections = {}
        for section in step.settings:
            name, ignored = section_name(section), step.ignored_settings.get(section, ())
            given = self.settings.given.get(name, {})
            sections[name] = {key: value for key, value in given.items() if key not in ignored}
        return _Declared(sections)

    def _settings(self, step: Step, *, round_trip: bool = False) -> dict[str, Any]:
        """With `round_trip`, only what can be given again: no computed fields."""
        declared = self._declared(step)
        return {
            section_name(s): json.loads(declared[s].model_dump_json(round_trip=round_trip))
            for s in step.settings
        }

    def _stored(self, result_id: str) -> StoredResult | None:
        """A result whose files are damaged counts as missing, and so is computed again."""
        found = (result for result in self.trace.stored.results if result.result_id == result_id)
        return next((r for r in found if all(map(self.home.is_intact, r.all_files()))), None)

    def _newest(self, step: Step) -> StoredResult:
        earlier = [result for result in self.trace.stored.results if result.step == step.name]
        reason = f"{step.name} runs only when it is asked for"
        return (
            earlier[-1] if earlier else StoredResult(step=step.name, result_id="", skipped=reason)
        )

    def _compute(self, step: Step, result_id: str) -> StoredResult:
        needed = {earlier.name: self._result(earlier) for earlier in self._deps(step)}
        used = {
            s.name: Result(self.trace, self._newest(s)) if s.on_demand else self._result(s)
            for s in step.optional_deps
        }
        declared = self._declared(step)
        end_s, output = self.trace.data_end_s, Output()
        stored = StoredResult(step=step.name, result_id=result_id, data_end_s=end_s)
        began = time.perf_counter()
        try:
            for result in needed.values():
                result.required()
            for _ in track(iter([step]), step.name.replace("_", " ").capitalize()):
                output = step.compute(Context(step, self.trace, declared, used | needed))
        except NotApplicable as reason:
            stored.skipped = str(reason)
        record = {
            "step": step.name,
            "created": datetime.now(UTC),
            "elapsed_s": time.perf_counter() - began,
            "settings": json.dumps(self._settings(step, round_trip=True)),
            "skipped": stored.skipped,
        }
        with self.home.draft() as draft:
            _write(step, output, pl.DataFrame([record]), stored, draft)
            self._commit(step, stored, draft)
        return stored

    def _commit(self, step: Step, stored: StoredResult, draft: Draft) -> None:
        with self.home.commit(draft) as manifest:
            if self.trace.name not in manifest.traces:
                raise HomeError(f"the trace {self.trace.name} was removed while {step.name} ran")
            trace = manifest.traces[self.trace.name]
            trace.results = [
                earlier
                for earlier in trace.results
                if earlier.step != step.name
                or (step.keep and not earlier.skipped and earlier.result_id != stored.result_id)
            ] + [stored]
        self.trace.stored.results.append(stored)


@lru_cache(maxsize=256)
def _digest(
    home: Path, table: Table, files: tuple[StoredFile, ...], input_filter: InputFilter
) -> str:
    rows = input_filter(table.conform(Home(home).read(files, table.schema.names())))
    return content_name(rows.hash_rows().to_numpy().tobytes())


class _Declared(Settings):
    def __getitem__(self, section: Any) -> Any:
        if section_name(section) not in self.given:
            raise ValueError(f"a step must list {section.__name__} in `settings` to read it")
        return super().__getitem__(section)


def _write(
    step: Step, output: Output, record: pl.DataFrame, to: StoredResult, draft: Draft
) -> None:
    if undeclared := [table.name for table in output.tables if table not in step.writes]:
        raise ValueError(f"the step {step.name} must list {undeclared} in `writes`")
    for table, frame in {**output.tables, RESULTS: record}.items():
        if len(frame):
            to.tables[table.name] = [draft.write_table(table.name, table.conform(frame))]
    to.files = {name: draft.write_file(name, content) for name, content in output.files.items()}
    # It reads the same fresh as stored: NumPy's scalars become Python's, and NaN becomes None.
    text = json.dumps(output.metadata, default=lambda scalar: scalar.item())
    to.figures = json.loads(text, parse_constant=lambda _: None)
