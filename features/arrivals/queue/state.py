"""The state of the queue, from which waits are predicted. Training and the client share it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from slackwater.features.arrivals.history import event_order
from slackwater.features.arrivals.jobs import ELIGIBLE, FIELDS, SUBMITTED, TICKET
from slackwater.features.arrivals.queue.features import FEATURES, describe
from slackwater.features.arrivals.queue.table import (
    BUSY,
    FULL_AT,
    HOLDER,
    IN_FLIGHT,
    LATEST,
    ROW,
    SINCE,
    WIDTH,
)
from slackwater.features.arrivals.queue.update import record, replay
from slackwater.features.arrivals.store.table import WAYS, restore_rows, used_rows
from slackwater.features.arrivals.store.update import END, SUBMIT
from slackwater.features.arrivals.targets import WAIT

CAPACITY = 2**16  # groups remembered
_EDGES = np.array(WAIT.edges, np.float64)


@dataclass(eq=False)
class Queue:
    """Takes each job's submission, then at most one start, then at most one end."""

    lookup: np.ndarray
    groups: np.ndarray
    flight: np.ndarray
    places: np.ndarray
    latest: np.ndarray
    counts: np.ndarray

    feature_names = list(FEATURES)  # noqa: RUF012

    @classmethod
    def empty(cls, capacity: int = CAPACITY) -> "Queue":
        groups = np.zeros((capacity + 1, WIDTH))
        groups[0] = np.nan
        groups[0, BUSY:FULL_AT] = 0
        lookup, counts = np.zeros((capacity + 1, 2), np.int64), np.zeros(2, np.int64)
        flight, places = np.zeros((0, ROW)), np.zeros(0, np.int64)
        return cls(lookup, groups, flight, places, np.zeros((LATEST, ROW)), counts)

    def describe(self, job: np.ndarray) -> np.ndarray:
        """The features of a job that is being submitted, as if it were eligible at once."""
        out = np.empty(len(FEATURES), np.float32)
        known = self.lookup, self.groups, self.flight, self.latest, self.counts
        describe(*known, _EDGES, job, job[SUBMITTED], out)
        return out

    def record(self, job: np.ndarray, event: int, now: float, known: bool = True) -> None:
        """Take note of an event. A start teaches a wait only if that is `known`."""
        if event == SUBMIT and self.counts[IN_FLIGHT] == len(self.flight):
            self._make_room(2 * len(self.flight) + 1)
        record(*self._state(), job, event, now, known)

    def set_eligible(self, job: np.ndarray, since: float) -> None:
        """From when a job that has not started counts as waiting; infinity holds it."""
        job[ELIGIBLE] = self.flight[self.places[int(job[TICKET])], SINCE] = since

    def replay(
        self, jobs: np.ndarray, times: np.ndarray, known: np.ndarray, wanted: np.ndarray
    ) -> np.ndarray:
        """Record a whole trace, and give the features of the `wanted` rows as they joined."""
        order = event_order(times)
        events = order // len(jobs)
        self._make_room(np.cumsum((events == SUBMIT).astype(int) - (events == END)).max(initial=0))
        places = np.full(len(jobs), -1)
        places[wanted] = np.arange(len(wanted))
        out = np.empty((len(wanted), len(FEATURES)), np.float32)
        replay(*self._state(), _EDGES, jobs, order, times, known, places, out)
        return out

    def warm_up(self) -> None:
        """Load the compiled code now, so that no live event waits for it."""
        job = np.zeros(len(FIELDS))
        self.describe(job)
        Queue.empty(WAYS).record(job, SUBMIT, 0.0)

    def _state(self) -> tuple[np.ndarray, ...]:
        return self.lookup, self.groups, self.flight, self.places, self.latest, self.counts

    def _make_room(self, jobs: int) -> None:
        tickets = np.arange(len(self.flight), jobs)
        rows = np.zeros((len(tickets), ROW))
        rows[:, HOLDER] = tickets
        self.flight, self.places = np.vstack([self.flight, rows]), np.append(self.places, tickets)

    def arrays(self) -> dict[str, np.ndarray]:
        """Everything needed to restore it, without the unused groups."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return arrays | {"groups": used_rows(self.lookup, self.groups)}

    @classmethod
    def restore(cls, arrays: Mapping[str, np.ndarray]) -> "Queue":
        """A queue that shares no state with `arrays`."""
        rest = (arrays[field.name].copy() for field in fields(cls)[2:])
        return cls(*restore_rows(arrays["lookup"], arrays["groups"]), *rest)
