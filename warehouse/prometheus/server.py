"""Keeping a trace up to date with a server: only what is new is fetched."""

import json
import shutil
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from slackwater.core.errors import HomeError, InputError
from slackwater.core.files import replacing
from slackwater.core.fingerprint import fingerprint
from slackwater.core.settings import Settings
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.settings.prometheus import PrometheusSettings
from slackwater.core.units import HOUR
from slackwater.warehouse.home import Home
from slackwater.warehouse.ingest.source import Ingested, earlier_ingest, existing, ingest_source
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.prometheus.access import base_url, server_name
from slackwater.warehouse.prometheus.client import Client
from slackwater.warehouse.prometheus.fetch import Fetch, moment, saved_in
from slackwater.warehouse.prometheus.replicas import LONGEST_ROLLOUT_S
from slackwater.warehouse.prometheus.responses import read_series
from slackwater.warehouse.prometheus.signals import CONTEXT_SUFFIX, SIGNALS, check_queries, promql
from slackwater.warehouse.trace import check_trace_name

_FOR_ONE_FETCH = {"end", "history"}


class Followed(BaseModel):
    """The server that a trace was last filled from, and how far."""

    url: str
    overrides: dict[str, Any]
    scope: tuple[str, str | None]
    questions: str
    answers: str
    until_s: int
    source_id: str


def _record_path(home: Home, trace: str) -> Path:
    return home.prometheus_path(trace) / "server.json"


def _read_record(home: Home, trace: str) -> Followed | None:
    path = _record_path(home, trace)
    try:
        return Followed.model_validate_json(path.read_bytes()) if path.exists() else None
    except ValidationError:
        raise HomeError(f"{path} is damaged; delete it, and ingest from the server again") from None


def followed(home: Home, trace: str) -> Followed | None:
    """None also if the trace has since been started again from something else."""
    record = _read_record(home, trace)
    return record if record and earlier_ingest(existing(home, trace), record.source_id) else None


def ingest_server(
    home: Home,
    address: str,
    trace: str | None,
    reading: IngestSettings,
    overrides: Mapping[str, Any],
    *,
    replace_trace: bool = False,
) -> Ingested:
    """Fetch what the trace lacks, and add it. `overrides` are `[prometheus]` settings."""
    url = base_url(address)
    name = check_trace_name(server_name(url) if trace is None else trace)
    with home.draft(), home.lock(f"prometheus-{fingerprint(name)}"):
        known = None if replace_trace else followed(home, name)
        # What was set for one server, such as a token's name, is never applied to another.
        given = {**(known.overrides if known and known.url == url else {}), **overrides}
        chosen = Settings.read(home.path).override(PrometheusSettings, **given)
        settings = chosen[PrometheusSettings]
        check_queries(settings)
        scope = (settings.selector, settings.tenant)
        if known and (known.scope != scope or (known.url != url and trace is None)):
            raise InputError(
                f"the trace {name} was filled from another address, selector or tenant, and two "
                "clusters' names could clash; use another --trace, or --replace"
            )
        stored = existing(home, name)
        step_s = (None if replace_trace else stored.info.step_s) or reading.step
        start_s, end_s = _window(settings, step_s, known)
        if known and end_s <= known.until_s and (last := earlier_ingest(stored, known.source_id)):
            return last

        questions = fingerprint(url, scope, step_s, [promql(n, settings, step_s) for n in SIGNALS])
        answers = _answers_key(questions, settings, known, _read_record(home, name))
        folder = _record_path(home, name).parent / answers / server_name(url)
        start_s = max(start_s, min((saved.start_s for saved in saved_in(folder)), default=0))
        _fetch(url, settings, step_s, folder, start_s, end_s)
        reading = reading.model_copy(update={"format": "prometheus", "step": step_s})
        done = ingest_source(home, folder, name, reading, replace_trace=replace_trace)
        record = Followed(
            url=url,
            overrides=json.loads(settings.model_dump_json(include=set(given) - _FOR_ONE_FETCH)),
            scope=scope,
            questions=questions,
            answers=answers,
            until_s=max(saved.end_s for saved in saved_in(folder)),
            source_id=done.source_id,
        )
        _remember(record, _record_path(home, name), folder, settings.refetch)
    return done


def _window(settings: PrometheusSettings, step_s: int, known: Followed | None) -> tuple[int, int]:
    newest_s = time.time() - settings.lag
    end_s = int(min(settings.end.timestamp(), newest_s) if settings.end else newest_s)
    end_s, tick = end_s // step_s * step_s, max(HOUR, step_s)
    if known:
        return (known.until_s - settings.refetch) // step_s * step_s, end_s
    return (end_s - settings.history) // tick * tick, end_s


def _answers_key(
    questions: str, settings: PrometheusSettings, known: Followed | None, last: Followed | None
) -> str:
    """Names the folder of answers, so that a fetch finds its own again and no others."""
    if known and known.questions == questions:
        return known.answers
    extent = settings.model_dump_json(include=_FOR_ONE_FETCH)
    return fingerprint(questions, extent, known is None, last and last.source_id)


def _fetch(
    url: str, settings: PrometheusSettings, step_s: int, folder: Path, start_s: int, end_s: int
) -> None:
    with closing(Client(url, settings)) as client:
        try:
            Fetch(client, settings, step_s, folder).up_to(start_s, end_s)
        except InputError as error:
            kept = any(not saved.is_context for saved in saved_in(folder))
            raise InputError.at(url, f"{error}{'. Run it again to resume' * kept}") from None
    fresh = [saved for saved in saved_in(folder) if not saved.is_context]
    usage = (SourceFile(s.path.name, s.path) for s in fresh if s.signal in ("cpu", "memory"))
    if not any(any(read_series(file, [])) for file in usage):
        for saved in fresh:
            saved.path.unlink()
        raise InputError.at(
            url,
            f"it has no container_cpu_usage_seconds_total or container_memory_working_set_bytes "
            f"from {moment(start_s)} to {moment(end_s)} UTC; check that it scrapes cAdvisor, and "
            "the settings prometheus.selector, history and end",
        )


def _remember(record: Followed, path: Path, folder: Path, refetch_s: int) -> None:
    """Note how far the trace reaches, and keep only the answers that a rollout may still span."""
    with replacing(path) as draft:
        draft.write_text(record.model_dump_json(indent=1), "utf-8")
    for saved in saved_in(folder):
        if saved.end_s <= record.until_s - refetch_s - LONGEST_ROLLOUT_S:
            saved.path.unlink()
        else:
            saved.path.rename(
                folder / f"{saved.signal}.{saved.start_s}-{saved.end_s}{CONTEXT_SUFFIX}"
            )
    for other in path.parent.iterdir():
        if other.is_dir() and other.name != record.answers:
            shutil.rmtree(other)
