"""Saving a server's answers in aligned chunks, so that an interrupted fetch loses nothing."""

import gzip
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from slackwater.core.errors import InputError
from slackwater.core.files import replacing
from slackwater.core.fingerprint import fingerprint
from slackwater.core.progress import track
from slackwater.core.settings.prometheus import PrometheusSettings
from slackwater.core.units import DAY, HOUR, MINUTE
from slackwater.warehouse.prometheus.brief import brief_queries
from slackwater.warehouse.prometheus.client import Client, NoStore, TooLarge
from slackwater.warehouse.prometheus.signals import CONTEXT_SUFFIX, SIGNALS, promql

_MAX_POINTS = 11_000
_CHUNKS_S = (DAY, 6 * HOUR, HOUR, 15 * MINUTE)
_RAW = "raw"
_SAVED = re.compile(r"(\w+)\.(\d+)-(\d+)\.")


@dataclass(frozen=True)
class Saved:
    """The answer for the steps from `start_s` up to `end_s`."""

    path: Path
    signal: str
    start_s: int
    end_s: int

    @property
    def is_context(self) -> bool:
        return self.path.name.endswith(CONTEXT_SUFFIX)


def saved_in(folder: Path) -> list[Saved]:
    matches = ((path, _SAVED.match(path.name)) for path in sorted(folder.glob("*.json.gz")))
    return [Saved(path, m[1], int(m[2]), int(m[3])) for path, m in matches if m]


def moment(time_s: int) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M}"


@dataclass(frozen=True)
class Fetch:
    client: Client
    settings: PrometheusSettings
    step_s: int
    folder: Path

    def up_to(self, start_s: int, end_s: int) -> None:
        """Save every signal, from where its saved answers end or else from `start_s`."""
        reached = {
            saved.signal: saved.end_s for saved in saved_in(self.folder) if not saved.is_context
        }
        names = [name for name in SIGNALS if promql(name, self.settings, self.step_s)]
        for name in track(names, "Fetching from Prometheus"):
            for _ in track(self._chunks(name, reached.get(name, start_s), end_s), name):
                pass
        if "cpu" not in self.settings.queries:
            self._brief_containers(start_s)

    def _brief_containers(self, start_s: int) -> None:
        answers = [saved for saved in saved_in(self.folder) if saved.signal == "cpu"]
        if not answers:
            return
        window = min(saved.start_s for saved in answers), max(saved.end_s for saved in answers)
        found = brief_queries(
            (saved.path for saved in answers), self.settings.selector, window, self.step_s
        )
        wanted = [(query, span) for query, span in found if span[1] > start_s]
        for query, (first_s, last_s) in track(wanted, "Brief containers"):
            name = f"{_RAW}_{fingerprint(query)}.{first_s}-{last_s}.json.gz"
            if not (self.folder / name).exists():
                self._save(name, self.client.query(query, last_s))

    def _save(self, name: str, body: bytes) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with replacing(self.folder / name) as draft:
            draft.write_bytes(gzip.compress(body, 1, mtime=0))

    def _before_any_answer(self, time_s: int) -> bool:
        return all(time_s <= saved.start_s for saved in saved_in(self.folder))

    def _chunks(self, name: str, start_s: int, end_s: int) -> Iterator[None]:
        fitting = (s for s in _CHUNKS_S if s % self.step_s == 0 and s / self.step_s < _MAX_POINTS)
        sizes = sorted({*fitting, self.step_s})
        while start_s < end_s:
            stop_s, stride_s = self._extent(name, start_s, end_s, sizes[-1])
            shorter = [size for size in sizes if size < stop_s - start_s]
            query = promql(name, self.settings, stride_s)
            try:
                # A query at t describes the step that ends at t.
                body = self.client.query_range(
                    query, start_s + stride_s, stop_s, stride_s, may_shrink=bool(shorter)
                )
            except InputError as error:
                if isinstance(error, TooLarge) and shorter:
                    sizes = shorter
                    continue
                if isinstance(error, NoStore) and self._before_any_answer(stop_s - stride_s):
                    start_s = stop_s
                    continue
                hint = "; narrow prometheus.selector" * isinstance(error, TooLarge)
                raise InputError(f"{name} from {moment(start_s)}: {error}{hint}") from None
            self._save(f"{name}.{start_s}-{stop_s}.json.gz", body)
            start_s = stop_s
            yield

    def _extent(self, name: str, start_s: int, end_s: int, size_s: int) -> tuple[int, int]:
        """Where the next chunk ends, and its step. Caching front ends need both aligned."""
        stop_s = min((start_s // size_s + 1) * size_s, end_s)
        if not SIGNALS[name].slow or self.step_s >= HOUR:
            return stop_s, self.step_s
        # The last hour is read at every step, which shows what is still there at the end.
        hourly_s = min(stop_s, end_s - 1) // HOUR * HOUR
        if start_s % HOUR or hourly_s <= start_s:
            return min(stop_s, (start_s // HOUR + 1) * HOUR), self.step_s
        return hourly_s, HOUR
