"""Point-in-time training sets: each workload's features as they stood at its submission."""

from collections import OrderedDict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from slackwater.core.tables.inputs import WORKLOADS
from slackwater.features.arrivals.deployments import Deployments
from slackwater.features.arrivals.examples import Examples, sample_positions
from slackwater.features.arrivals.history import FeatureStore, groupings_for
from slackwater.features.arrivals.jobs import (
    ABSENT,
    CPU,
    DEPLOYMENT,
    ELIGIBLE,
    LIMIT,
    STARTED,
    SUBMITTED,
    encode_all,
    epoch_seconds,
)
from slackwater.features.arrivals.queue.state import Queue
from slackwater.features.arrivals.store.update import END, OBSERVE, START, SUBMIT
from slackwater.features.arrivals.targets import (
    CPU_MEAN,
    CPU_P95,
    LIFETIME,
    OF_DEPLOYMENTS,
    TARGETS,
    WAIT,
    WORKLOAD_CLASS,
    Target,
)
from slackwater.features.arrivals.tracker import CLASS_VALUES, ActiveJob, Tracker

# Examples kept for a target; every workload still goes into the history.
MAX_LIFETIMES, MAX_OTHERS = 400_000, 100_000
NO_LABELS = (
    "no workload has anything to learn from; ingest a job log or VM table in which some "
    "start and end, or readings with CPU requests"
)


@dataclass(frozen=True)
class _Cases:
    """Workloads or deployments. `times` is events x cases, with NaN for what has not happened."""

    rows: np.ndarray
    jobs: np.ndarray
    times: np.ndarray


class TrainingSetBuilder:
    """Iterate for the examples of each target that has labels; then `tracker()` is complete."""

    def __init__(self, workloads: pl.DataFrame, targets: Collection[str] = tuple(TARGETS)) -> None:
        table = WORKLOADS.conform(workloads.select(c for c in WORKLOADS.schema if c in workloads))
        self._table, self._targets = table, targets
        rows = np.argsort(epoch_seconds(table["submitted"]), kind="stable")
        self._all = _Cases(rows, encode_all(table)[rows], _event_times(table)[:, rows])
        self._censored = table["censored_start"].fill_null(False).to_numpy()[rows]
        last_reading = epoch_seconds(table["last_reading"])
        self._now = np.nanmax(np.append(self._all.times, last_reading), initial=0)
        self._active = np.flatnonzero(np.isnan(self._all.times[END]))
        self._active_features = np.empty((len(self._active), 0), np.float32)
        self._histories: dict[str, FeatureStore] = {}
        self._deployments = Deployments()
        self._queue: Queue | None = None

    def __iter__(self) -> Iterator[Examples]:
        for target, cases, values in self._labels():
            if target.name in self._targets and not np.isnan(values).all():
                yield self._examples(target, cases, values)
            if target == LIFETIME and WAIT.name in self._targets:
                yield from self._waits()  # which use the run times expected at each submission

    def tracker(self) -> Tracker:
        names = self._table["workload"].gather(self._all.rows[self._active])
        jobs, censored = self._all.jobs[self._active], self._censored[self._active]
        active_jobs = map(ActiveJob, jobs, self._active_features, censored.tolist())
        instant = np.array_equal(self._all.times[SUBMIT], self._all.times[START])
        by_name = OrderedDict(zip(names, active_jobs, strict=True))
        return Tracker(self._histories, instant, by_name, self._deployments, self._queue)

    def _labels(self) -> Iterator[tuple[Target, _Cases, np.ndarray]]:
        cases = self._all
        yield (
            LIFETIME,
            cases,
            np.where(self._censored, np.nan, cases.times[END] - cases.times[START]),
        )
        request = np.where(cases.jobs[:, CPU] > 0, cases.jobs[:, CPU], np.nan)
        for target in (CPU_MEAN, CPU_P95):
            share = self._table[target.name].to_numpy()[cases.rows] / request
            yield target, cases, np.where((share >= 0) & (share < np.inf), share, np.nan)
        classes = self._table[WORKLOAD_CLASS.name].replace_strict(CLASS_VALUES, default=np.nan)
        yield WORKLOAD_CLASS, cases, classes.to_numpy()[cases.rows]
        if any(target.name in self._targets for target in OF_DEPLOYMENTS):
            deployments, sizes = self._deployment_cases()
            for target, values in zip(OF_DEPLOYMENTS, sizes.T, strict=True):
                yield target, deployments, values

    def _deployment_cases(self) -> tuple[_Cases, np.ndarray]:
        """A case for each deployment. Its size is learned at the first submission after its day."""
        jobs = self._all.jobs
        firsts: list[int] = []
        closed = []
        for row in np.flatnonzero(~self._censored & (jobs[:, DEPLOYMENT] != ABSENT).any()).tolist():
            job = jobs[row]
            now = job[SUBMITTED]
            closed += [(done.row, now, *done.sizes) for done in self._deployments.close(now)]
            if opened := self._deployments.add(job):
                opened.row = len(firsts)
                firsts.append(row)
        times, sizes = np.full((3, len(firsts)), np.nan), np.full((len(firsts), 2), np.nan)
        ends = np.array(closed).reshape(-1, 4)
        times[SUBMIT] = jobs[firsts, SUBMITTED]
        times[END, ends[:, 0].astype(int)], sizes[ends[:, 0].astype(int)] = ends[:, 1], ends[:, 2:]
        cases = _Cases(self._all.rows[firsts], jobs[firsts], times)
        for deployment in self._deployments.values():
            deployment.first = cases.jobs[deployment.row]  # replay fills in its context
        return cases, sizes

    def _waits(self) -> Iterator[Examples]:
        """The waits, if any job had one. Each counts from when its job became eligible."""
        jobs, (submitted, started, ended) = self._all.jobs, self._all.times
        stated = self._table["eligible"].is_not_null().to_numpy()[self._all.rows]
        since = np.fmin(jobs[:, ELIGIBLE], started)
        held = np.isnan(started) & ((~stated & stated.any()) | (since > ended))
        usable = ~held & ~self._censored & (since <= self._now)
        if not (started > since)[usable].any():
            return
        jobs[:, ELIGIBLE] = np.where(held, np.inf, since)
        times = np.array([np.where(held, submitted, since), started, ended])
        chosen = np.flatnonzero(usable)[sample_positions(usable.sum(), MAX_OTHERS)]
        chosen = chosen[np.argsort(since[chosen], kind="stable")]
        self._queue = Queue.empty()
        features = self._queue.replay(jobs, times, ~self._censored, chosen)
        jobs[:, STARTED] = started
        yield Examples(
            WAIT,
            np.array(Queue.feature_names),
            self._now,
            self._all.rows[chosen],
            features,
            since[chosen],
            since[chosen],
            np.nan_to_num(np.fmin(started, ended)[chosen], nan=self._now),
            np.nan_to_num((started - since)[chosen], nan=np.inf),
            np.full(len(chosen), ABSENT),
        )

    def _examples(self, target: Target, cases: _Cases, values: np.ndarray) -> Examples:
        timed, times = target == LIFETIME, cases.times
        usable = ~np.isnan(times[START]) & ~self._censored if timed else ~np.isnan(values)
        most = MAX_LIFETIMES if timed else MAX_OTHERS
        chosen = np.flatnonzero(usable)[sample_positions(usable.sum(), most)]
        others = np.setdiff1d(self._active, chosen) if timed else chosen[:0]
        wanted = np.concatenate([chosen, others])

        history = FeatureStore.empty(groupings_for(cases.jobs), target.edges, timed)
        cases.jobs[:, STARTED] = np.nan
        features = history.replay(cases.jobs, times, values, wanted)
        for row in np.flatnonzero(np.isnan(times[END]) & ~np.isnan(values)):
            history.record(cases.jobs[row], OBSERVE, self._now, values[row])  # its usage so far
        self._histories[target.name] = history
        if timed:
            order = np.argsort(wanted)
            self._active_features = features[order[np.searchsorted(wanted[order], self._active)]]
        return Examples(
            target,
            np.array(history.feature_names),
            self._now,
            cases.rows[chosen],
            features[: len(chosen)],
            times[SUBMIT, chosen],
            times[START, chosen],
            np.nan_to_num(times[END, chosen], nan=self._now),
            np.nan_to_num(values[chosen], nan=np.inf),
            cases.jobs[chosen, LIMIT],
        )


def _event_times(table: pl.DataFrame) -> np.ndarray:
    """Submissions, starts and ends, none before the one that it follows."""
    submitted, started, ended = (epoch_seconds(table[n]) for n in ("submitted", "started", "ended"))
    started = submitted if np.isnan(started).all() else np.maximum(started, submitted)
    ended = np.where(table["censored_end"].fill_null(False).to_numpy(), np.nan, ended)
    return np.array([submitted, started, np.maximum(ended, np.fmax(started, submitted))])
