"""Live accuracy: what was predicted at each submission, scored when the truth comes."""

import math
from bisect import bisect_left
from collections import OrderedDict
from dataclasses import dataclass
from typing import NamedTuple

from slackwater.bundle.predictor import Predictor
from slackwater.features.arrivals.targets import TARGETS
from slackwater.serving.journal import Event

MAX_PENDING = 100_000
SCORED = ("wait", "lifetime", "cpu_mean", "cpu_p95")


@dataclass(slots=True)
class Tally:
    scored: int = 0
    bucket_right: int = 0
    within_q90: int = 0


class _Promise(NamedTuple):
    """A bucket and q90 for each target. A wait, and then a lifetime, counts from `since_s`."""

    estimates: dict[str, tuple[int, float]]
    cpu_request: float | None
    since_s: float


class Accuracy:
    """It outlives a change of bundle, so a job is scored on the answer that it really got."""

    def __init__(self) -> None:
        self.tallies = {target: Tally() for target in SCORED}
        self._pending: OrderedDict[str, _Promise] = OrderedDict()

    def hear(self, event: Event, predictor: Predictor) -> None:
        """Call it before the predictor is told of the event."""
        workload, fields = event.workload, event.fields
        if event.kind == "submitted" and not fields.get("censored_start"):
            answer = predictor.predict(submitted=event.time_s, **fields)
            estimates = {name: (e.bucket, e.q90) for name in SCORED if (e := answer.get(name))}
            since_s = max(event.time_s, fields.get("eligible", 0))
            self._pending[workload] = _Promise(estimates, fields.get("cpu_request"), since_s)
            if len(self._pending) > MAX_PENDING:
                self._pending.popitem(last=False)
        elif (promise := self._pending.pop(workload, None)) is None:
            return
        elif event.kind == "started":
            self._score(promise, "wait", max(event.time_s - promise.since_s, 0))
            promise.estimates.pop("wait", None)
            self._pending[workload] = promise._replace(since_s=event.time_s)
        elif event.kind == "ended" and "wait" not in promise.estimates:  # or it never ran
            self._score(promise, "lifetime", event.time_s - promise.since_s)
            for target in ("cpu_mean", "cpu_p95"):
                if promise.cpu_request and target in fields:
                    self._score(promise, target, fields[target] / promise.cpu_request)

    def _score(self, promise: _Promise, target: str, actual: float) -> None:
        if target in promise.estimates:
            (bucket, q90), tally = promise.estimates[target], self.tallies[target]
            tally.scored += 1
            tally.bucket_right += bisect_left(TARGETS[target].edges, actual) == bucket
            tally.within_q90 += bool(actual <= q90 or math.isclose(actual, q90))
