"""Events from the changes in Slurm's list of jobs. Nothing has to be installed in Slurm for it."""

import logging
import re
import time
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from slackwater.core.units import HOUR, MINUTE, WEEK
from slackwater.serving.bodies import AT_SUBMISSION, Refusal
from slackwater.serving.service import Service
from slackwater.serving.slurm.queue import JOB_ID, SlurmError, current_jobs, recent_jobs

log = logging.getLogger("slackwater.serve")
MAX_GAP_S = 4 * MINUTE  # slurmctld forgets a job five minutes after its end, by default
MAX_CATCH_UP_S = WEEK
_STAGES = ("submitted", "started", "ended")
_BATCH = 1000

Run = tuple[str, float]  # a requeued job keeps its id, and is submitted anew


class Feed:
    """The journal ignores repeats, so a restart need not know what was already sent."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._sent: dict[Run, str] = {}  # the last stage of each
        self.polled_s = 0.0

    def poll(self) -> None:
        now_s, bundle = time.time(), self._service.bundle
        in_flight = {
            name: flight
            for name in bundle.predictor.workloads_in_flight
            if re.fullmatch(JOB_ID, name.partition("@")[0])
            and (flight := bundle.predictor.in_flight(name))
        }
        runs = {(j["workload"], j["submitted"]): j for j in current_jobs().iter_rows(named=True)}
        gone = {name for name, flight in in_flight.items() if (name, flight[0]) not in runs}
        if gone or now_s > self.polled_s + MAX_GAP_S:
            runs |= self._finished_since(self.polled_s or bundle.end_s)
        events = [*self._lost(in_flight, runs, now_s)]
        for run, job in runs.items():
            is_open = run[0] in in_flight and in_flight[run[0]][0] == run[1]
            is_in_bundle = (job["ended"] or now_s + 1) <= bundle.end_s and not is_open
            if not is_in_bundle:
                events += _events_of(job, self._sent.get(run), now_s)
        # In order of time, and within one second in order of each id's runs and their stages.
        events.sort(key=lambda pair: (pair[1]["time"], pair[0][1]))
        for first in range(0, len(events), _BATCH):
            self._record([event for _, event in events[first : first + _BATCH]])
        latest = chain(self._sent.items(), ((run, event["event"]) for run, event in events))
        self._sent = {run: stage for run, stage in latest if run in runs}
        self.polled_s = now_s

    def _finished_since(self, since_s: float) -> dict[Run, dict[str, Any]]:
        try:
            jobs = recent_jobs(min(max(time.time() - since_s, 0) + HOUR, MAX_CATCH_UP_S))
        except SlurmError as error:
            if not self.polled_s:
                log.info("Jobs that end while the service is down are missed, as %s", error)
            return {}
        finished = jobs.drop_nulls("ended").iter_rows(named=True)
        return {(job["workload"], job["submitted"]): job for job in finished}

    def _lost(
        self,
        in_flight: Mapping[str, tuple[float, float | None]],
        runs: Mapping[Run, object],
        now_s: float,
    ) -> Iterator[tuple[Run, dict[str, Any]]]:
        """Jobs that Slurm no longer knows. They leave the queue, and teach no run time."""
        again = dict(sorted(runs, reverse=True))
        for name, (submitted_s, started_s) in in_flight.items():
            if (name, submitted_s) not in runs:
                time_s = max(again.get(name, now_s), started_s or submitted_s)
                yield (name, 0), {"event": "lost", "workload": name, "time": time_s}

    def _record(self, events: list[dict[str, Any]]) -> None:
        try:
            self._service.record(events)
        except Refusal as refusal:  # one job's impossible times must not hold up the others
            if len(events) == 1:
                log.warning("An event from Slurm is left out: %s", refusal)
            else:
                self._record(events[: len(events) // 2])
                self._record(events[len(events) // 2 :])


def _events_of(
    job: Mapping[str, Any], sent: str | None, now_s: float
) -> Iterator[tuple[Run, dict[str, Any]]]:
    """A held job is not in the queue, so it is reported only once it is eligible."""
    is_held = job["started"] is None and not 0 < (job["eligible"] or 0) <= (job["ended"] or now_s)
    if is_held and not sent:
        if job["ended"] is None:
            return
        sent = "started"  # the bundle may have it in flight
    fields = {"submitted": AT_SUBMISSION, "started": (), "ended": ("outcome",)}
    time_s = 0.0
    for stage in _STAGES[_STAGES.index(sent) + 1 if sent in _STAGES else 0 :]:
        if job[stage] is not None:
            time_s = max(time_s, job[stage])
            event = {"event": stage, "workload": job["workload"], "time": time_s}
            yield (
                (job["workload"], job["submitted"]),
                event | {n: job.get(n) for n in fields[stage]},
            )
