"""The service's state: the bundle in force, kept up to date with the journal's events."""

import logging
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from slackwater.bundle.predictor import Predictor
from slackwater.core.errors import SlackwaterError
from slackwater.serving.accuracy import Accuracy
from slackwater.serving.bodies import AT_END, Refusal
from slackwater.serving.journal import Event, Journal, JournalError, journal_path
from slackwater.serving.loaded import LoadedBundle

log = logging.getLogger("slackwater.serve")
_ROUNDING_S = 1e-5  # a trace keeps whole microseconds
_OWN_KEYS = ("event", "workload", "time")


def tell(predictor: Predictor, event: Event) -> None:
    workload, kind, time_s, submitted_s, fields = event
    if kind == "submitted":
        predictor.submitted(workload=workload, submitted=time_s, **fields)
    elif kind == "started":
        predictor.started(workload, time_s)
    elif kind == "ended":
        predictor.ended(workload, time_s, **{name: fields.get(name) for name in AT_END[1:]})
    elif (flight := predictor.in_flight(workload)) and flight[0] <= submitted_s + _ROUNDING_S:
        predictor.forget(workload, time_s)


def replay(journal: Journal, bundle: LoadedBundle) -> int:
    """Tell a new bundle of the events that it lacks. Returns the last one's number."""
    held, told = journal.held_by(bundle.id, bundle.trace, bundle.end_s), journal.last_number()
    for number, event in journal.read(bundle.trace, 0, held, bundle.end_s):
        tell(bundle.predictor, event)
        told = max(told, number)
    return told


class Service:
    """Readers take `bundle` without a lock: a new one is made ready aside, and then swapped in.

    A predictor hears of events only by reading the journal, so a restart repeats its state.
    """

    def __init__(self, folder: Path, events: Path | None = None) -> None:
        self.folder = folder
        self.accuracy = Accuracy()
        self.events: Counter[str] = Counter()
        self.loads: Counter[str] = Counter()
        self.refusal: str | None = None  # why what is in the folder is not in force
        self._writing, self._loading = threading.Lock(), threading.Lock()
        self._seen = self._folder_state()
        self.bundle = LoadedBundle.load(folder)
        self.events_path = events or journal_path(folder)
        self._journal: Journal | None = None
        self._told = 0
        try:
            self._journal = Journal(self.events_path)
        except JournalError as error:
            if events or self.events_path.exists():
                raise
            log.warning("Events will be refused, since --events names no other place: %s", error)
        self._put_in_force(self.bundle)

    def close(self) -> None:
        with self._writing:
            if self._journal:
                self._journal.close()

    def refresh(self) -> None:
        """Take up a changed bundle, and the events that another process has added."""
        if self._folder_state() != self._seen:
            with suppress(SlackwaterError):
                self.reload()
        with self._writing:
            self._catch_up()

    def reload(self) -> None:
        with self._loading:
            self._seen = self._folder_state()
            try:
                new = LoadedBundle.load(self.folder)
                if new.id != self.bundle.id:
                    self._put_in_force(new)
                    self.loads["loaded"] += 1
                    log.info("Took up the bundle %s.", new.id)
            except SlackwaterError as error:
                self.refusal = str(error)
                self.loads["refused"] += 1
                log.warning("The bundle %s stays in force: %s", self.bundle.id, error)
                raise
            self.refusal = None

    def _folder_state(self) -> object:
        try:
            states = {path.name: path.stat() for path in self.folder.iterdir()}
        except OSError:
            return None
        return {name: (s.st_ino, s.st_size, s.st_ctime_ns) for name, s in states.items()}

    def _put_in_force(self, new: LoadedBundle) -> None:
        told = 0
        if self._journal:
            with closing(Journal(self.events_path)) as own:  # events go on arriving meanwhile
                told = replay(own, new)
        with self._writing:
            if self._journal:
                if new is not self.bundle:
                    self._catch_up()
                for number, event in self._journal.read(new.trace, told):
                    tell(new.predictor, event)
                    told = number
            self.bundle, self._told = new, told

    def _catch_up(self) -> None:
        if self._journal is None:
            return
        predictor = self.bundle.predictor
        for number, event in self._journal.read(self.bundle.trace, self._told):
            self._told = number
            self.accuracy.hear(event, predictor)
            tell(predictor, event)

    def record(self, events: Sequence[Mapping[str, Any]], batch: bool = True) -> dict[int, str]:
        """Store events, all or none, and learn from them. Returns why some were passed over."""
        if (journal := self._journal) is None:
            raise JournalError(f"{self.events_path} cannot be written; name another with --events")
        ignored = {}
        with self._writing:
            with journal.transaction():
                self._catch_up()
                for index, sent in enumerate(events):
                    if reason := self._append(journal, sent, f"[{index}]." if batch else ""):
                        ignored[index] = reason
            self._catch_up()
            self.events.update(e["event"] for at, e in enumerate(events) if at not in ignored)
            self.events["ignored"] += len(ignored)
        return ignored

    def _append(self, journal: Journal, sent: Mapping[str, Any], place: str) -> str | None:
        trace, (kind, workload, time_s) = self.bundle.trace, map(sent.__getitem__, _OWN_KEYS)
        last = self._latest(journal, workload)
        if last and time_s <= last.time_s and journal.has(trace, workload, kind, time_s):
            return "it is known already"
        under_way = last if last and last.kind in ("submitted", "started") else None
        if kind == "submitted" and under_way:
            return "a workload of this name has not ended"
        if kind != "submitted" and not under_way:
            return "no workload of this name is waiting or running"
        if kind == "started" and last and last.kind == "started":
            return "it has started already"
        if last and time_s < last.time_s:
            raise Refusal(f"{place}time", f"it is before {workload!r} was last {last.kind}")
        fields = {k: v for k, v in sent.items() if v is not None and k not in _OWN_KEYS}
        submitted_s = under_way.submitted_s if under_way else time_s
        journal.append(trace, Event(workload, kind, time_s, submitted_s, fields))
        return None

    def _latest(self, journal: Journal, workload: str) -> Event | None:
        """What last happened to a workload, by the journal or by the bundle's own history."""
        last = journal.latest(self.bundle.trace, workload)
        if (flight := self.bundle.predictor.in_flight(workload)) is None:
            return last
        submitted_s, started_s = flight
        kind, time_s = ("submitted", submitted_s) if started_s is None else ("started", started_s)
        if last and last.time_s >= time_s - _ROUNDING_S:
            return last
        return Event(workload, kind, time_s, submitted_s, {})
