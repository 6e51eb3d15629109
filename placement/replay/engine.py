"""The event loop. At each moment: jobs end, jobs arrive, the policy acts, speeds are updated."""

import math
from array import array
from collections.abc import Callable, Generator, Sequence
from heapq import heappop, heappush

import numpy as np

from slackwater.core.errors import InputError
from slackwater.placement.cluster.job import Job
from slackwater.placement.cluster.predictions import Predictions
from slackwater.placement.cluster.state import Cluster
from slackwater.placement.cluster.view import View
from slackwater.placement.policies.base import Plugin
from slackwater.placement.policies.policy import Policy
from slackwater.placement.replay.outcome import Log, Outcome
from slackwater.placement.replay.perfect import PerfectPredictions
from slackwater.placement.replay.simulation_input import SimulationInput

# Yields a job and the hosts on offer for one component; is sent one of them, or None.
Decisions = Generator[tuple[Job, np.ndarray], int | None, None]


def replay(
    scenario: SimulationInput,
    policy: Policy | str,
    predictions: Predictions | None = None,
    seed: int = 0,
) -> Outcome:
    """Run a scenario until nothing more can happen."""
    engine = Engine(scenario, policy, predictions, seed)
    decisions, choose = engine.decisions(), engine.policy.placement.choose
    decision = next(decisions, None)
    while decision:
        host = choose(*decision)
        try:
            decision = decisions.send(host)
        except StopIteration:
            break
    return engine.outcome()


class Engine:
    """One replay, which pauses at each placement decision. `replay` is the usual way to run it."""

    def __init__(
        self,
        scenario: SimulationInput,
        policy: Policy | str,
        predictions: Predictions | None = None,
        seed: int = 0,
    ) -> None:
        self.policy = policy = Policy.parse(policy) if isinstance(policy, str) else policy
        if predictions is None:
            perfect = policy.prediction_source == "perfect"
            predictions = PerfectPredictions(scenario) if perfect else Predictions()
        self._scenario = scenario
        self._cluster = Cluster(scenario.hosts)
        random = np.random.default_rng(seed)
        ratio = float(policy.placement.cpu_ratio)
        self.view = View(self._cluster, predictions, random, scenario.usage, ratio, scenario.costs)
        self._log = Log(len(scenario.jobs))
        self._run_s = array("d", scenario.jobs["run_s"].to_numpy().tobytes())
        self._ends: list[tuple[float, int]] = []  # a heap; an entry is stale unless in `_due_s`
        self._due_s = array("d", [math.inf]) * len(scenario.jobs)
        self._changed: dict[int, Job] = {}
        self._before: dict[Job, list[int]] = {}  # the hosts of running jobs that are being resized
        self._stuck: Job | None = None  # no host has room for it, until something leaves
        self._neighbours_matter = scenario.speeds.depends_on_neighbours
        for choice in policy.plugins:
            choice.view = self.view
            choice.begin()
        self._on_submitted = self._listeners("submitted")
        self._on_started, self._on_ended = self._listeners("started"), self._listeners("ended")
        self._on_placed, self._on_removed = self._listeners("placed"), self._listeners("removed")

    def _listeners(self, event: str) -> list[Callable[..., None]]:
        silent = getattr(Plugin, event)
        return [getattr(c, event) for c in self.policy.plugins if getattr(type(c), event) != silent]

    def outcome(self) -> Outcome:
        return self._log.outcome(self._scenario.jobs)

    def decisions(self) -> Decisions:
        view, ends, order = self.view, self._ends, self.policy.order
        resizes = self.policy.sizing.resizes
        arrivals, audits = self._scenario.arrivals(), self._scenario.audit_times()[::-1]
        job = next(arrivals, None)
        while (now_s := self._next_moment(job)) < math.inf:
            while audits and audits[-1] < now_s:
                self._audit(audits.pop())
            view.now_s = now_s
            while ends and ends[0][0] <= now_s:
                due_s, index = heappop(ends)
                if self._due_s[index] == due_s:
                    self._end(view.running.pop(index))
            while job and job.submitted_s <= now_s:
                view.predictions.submitted(job)
                if job.service:
                    yield from self._grow(job, job.size, job.size, None)
                else:
                    view.queued += 1
                    for listener in self._on_submitted:
                        listener(job)
                job = next(arrivals, None)
            for resized, least, most, named in resizes(order):
                if not (resized.waiting or resized.started_s == now_s or resized in self._before):
                    self._before[resized] = list(resized.hosts)
                if most < len(resized.hosts):
                    self._shrink(resized, most, named)
                elif resized is not self._stuck:
                    yield from self._grow(resized, least, most, named)
            if self._before:
                self._charge_for_changes()
            if self._changed:
                self._update_speeds()

    def _next_moment(self, arrival: Job | None) -> float:
        ends, alarms = self._ends, self.view.alarms
        while ends and self._due_s[ends[0][1]] != ends[0][0]:
            heappop(ends)
        while alarms and alarms[0] <= self.view.now_s:
            heappop(alarms)
        moment = arrival.submitted_s if arrival else math.inf
        if ends and ends[0][0] < moment:
            moment = ends[0][0]
        if alarms and alarms[0] < moment:
            moment = alarms[0]
        return moment

    def _audit(self, time_s: float) -> None:
        self.view.now_s = time_s
        hosts = np.arange(len(self._cluster))
        self._log.predicted_peaks[time_s] = self.policy.placement.predicted_peak(hosts)

    def _grow(self, job: Job, least: int, most: int, named: Sequence[int] | None) -> Decisions:
        cluster, ratio = self._cluster, self.view.cpu_ratio
        has = had = len(job.hosts)
        if least - had > 1 and not job.service and cluster.room(job, ratio) < least - had:
            return
        if not named and most > job.core + job.elastic:
            most = job.size
        looks_at = None if named else self.policy.placement.looks_at
        while has < most:
            hosts = cluster.candidates(job, ratio, looks_at)
            if named:
                hosts = hosts[hosts == named[has - had]]
            elif not (len(hosts) or has or job.service) and cluster.reserved is None:
                self._stuck = job
                return
            host = (yield job, hosts) if len(hosts) else None
            if host is None:
                if not job.service or (host := self._force(job)) is None:
                    break
            elif host != hosts.item(0) and host not in hosts:
                raise InputError(f"the policy chose host {host}, which was not on offer")
            self._place(job, int(host))
            has += 1
        if has == had:
            return
        if has < least or (job.waiting and has < job.core):
            self._shrink(job, had)
        elif job.waiting:
            self._start(job)

    def _force(self, job: Job) -> int | None:
        """A service goes past the policy's limit on CPU, though never past the other limits."""
        hosts = self._cluster.candidates(job, math.inf)
        if not len(hosts):
            return None
        self._log.forced[job.index] = True
        return self.policy.placement.least_loaded(job, hosts)

    def _place(self, job: Job, host: int) -> None:
        self._cluster.add(job, host)
        job.hosts.append(host)
        job.placed_s.append(self.view.now_s)
        self._changed[job.index] = job
        if self._neighbours_matter:
            self._disturb(host)
        for listener in self._on_placed:
            listener(job, host)

    def _shrink(self, job: Job, count: int, named: Sequence[int] | None = None) -> None:
        self._changed[job.index] = job
        for removed in range(len(job.hosts) - count):
            self._remove(job, -1 - job.hosts[::-1].index(named[removed]) if named else -1)

    def _remove(self, job: Job, component: int) -> None:
        host, placed_s = job.hosts.pop(component), job.placed_s.pop(component)
        self._cluster.remove(job, host)
        self._stuck, now_s = None, self.view.now_s
        if now_s > placed_s:
            self._log.spans.fromlist([job.index, host, placed_s, now_s])
        if self._neighbours_matter:
            self._disturb(host)
        for listener in self._on_removed:
            listener(job, host)

    def _disturb(self, host: int) -> None:
        for job in self._cluster.residents[host]:
            self._changed[job.index] = job

    def _start(self, job: Job) -> None:
        view = self.view
        job.waiting = False
        job.started_s = job.changed_s = self._log.started_s[job.index] = view.now_s
        view.running[job.index] = job
        view.queued -= not job.service
        view.predictions.started(job)
        for listener in self._on_started:
            listener(job)

    def _end(self, job: Job) -> None:
        index, now_s = job.index, self.view.now_s
        while job.hosts:
            self._remove(job, -1)
        job.done_s, job.speed = self._run_s[index], 0.0
        self._due_s[index], self._log.ended_s[index] = math.inf, now_s
        self.view.predictions.ended(job, now_s)
        for listener in self._on_ended:
            listener(job)

    def _charge_for_changes(self) -> None:
        """Only the net change of a moment counts. It is a move if a core component left a host."""
        now_s, costs = self.view.now_s, self.view.costs
        for job, before in self._before.items():
            if len(job.hosts) < job.core or sorted(job.hosts) == sorted(before):
                continue
            moved = len(before) < job.core or not set(before[: job.core]) <= set(job.hosts)
            (self._log.moves if moved else self._log.resizes)[job.index] += 1
            job.done_s, job.speed = job.progress_s(now_s), 0.0
            job.changed_s = max(job.changed_s, now_s + (costs.move_s if moved else costs.resize_s))
        self._before.clear()

    def _update_speeds(self) -> None:
        now_s, speed_of = self.view.now_s, self._scenario.speeds.of
        for index, job in self._changed.items():
            speed = speed_of(job, self._cluster) if len(job.hosts) >= job.core else 0.0
            if speed == job.speed:
                continue
            if job.changed_s < now_s:
                job.done_s, job.changed_s = job.progress_s(now_s), now_s
            job.speed, left_s = speed, self._run_s[index] - job.done_s
            due_s = job.changed_s + left_s / speed if speed else math.inf
            self._due_s[index] = due_s = due_s if due_s > now_s else now_s
            heappush(self._ends, (due_s, index))
        self._changed.clear()
