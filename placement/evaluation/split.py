"""Where a trace is split, which workloads are replayed, and on which hosts."""

import numpy as np
import polars as pl

from slackwater.bundle.as_of import TraceInputs
from slackwater.core.backtest.splits import arrival_origin_s, holdout_origin
from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.fleet import Fleet
from slackwater.core.settings.evaluate import Added, EvaluateSettings, Part
from slackwater.core.silence import fill_around
from slackwater.core.times import seconds
from slackwater.core.units import WEEK
from slackwater.features.stated import that_ran
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.job import GPU
from slackwater.placement.evaluation.capacity import (
    given_hosts,
    just_enough_hosts,
    no_capacity,
    shortfalls,
    with_added,
)
from slackwater.placement.evaluation.jobs import as_gangs, jobs_from, that_fit
from slackwater.placement.evaluation.notes import Note, note
from slackwater.placement.evaluation.services import services_from, services_that_fit

HISTORY_S, REPLAYED_S = 2 * WEEK, WEEK
TRAIN_SHARE_OF_JOBS = 0.5


class TrainTestSplit:
    """`jobs` and `services` arrive from `start_s` on. `notes` tells the user what was done.

    `fleet` holds their CPU readings, of which `past` lies before the start and `future` after.
    """

    def __init__(self, inputs: TraceInputs, settings: EvaluateSettings, part: Part) -> None:
        self._inputs, self._settings = inputs, settings
        self.notes: list[Note] = []
        listed = inputs.jobs if part != "services" else inputs.jobs.clear()
        ran = that_ran(listed)
        readings = inputs.fleet if part != "jobs" else None
        if not readings and ran.is_empty():
            wanted = {"services": "readings", "jobs": "jobs that ran"}.get(part, "readings or jobs")
            raise NotApplicable(f"a replay needs {wanted}, and the trace has none")
        hosts = given_hosts(inputs.hosts, settings)
        self.fleet: Fleet | None = None
        self.services = pl.DataFrame()
        if readings:
            self._split_readings(readings, ran)
            ran = ran.join(self.services, on="workload", how="anti")
        else:
            self._split_jobs(ran)
        self.jobs = jobs_from(ran, self.start_s, inputs.end_s, bool(hosts and len(hosts) == 1))
        self.has_recorded_waits = bool(len(self.jobs) and (ran["started"] > ran["submitted"]).any())
        if len(self.jobs) and not self.has_recorded_waits:
            self.notes.append(note("no waits" if listed["started"].count() else "no starts"))
        if never_ran := len(listed) - len(that_ran(listed)):
            self.notes.append(note("never ran", count=never_ran))
        self.hosts = self._hosts(hosts, readings)
        if self.has_recorded_waits and not settings.hosts:
            self.notes += shortfalls(self.jobs, self.hosts)
        for added in settings.add_hosts:
            self.hosts = with_added(self.hosts, Added.parse(added))
        if settings.add_hosts:
            size = {"cores": self.hosts.cores, "gpus": self.hosts.capacity[:, GPU].sum()}
            self.notes.append(note("added hosts", count=len(self.hosts), **size))
        self._choose_services()
        self._choose_jobs()
        if readings and "cpu" in readings:
            self._keep_readings()

    def _split_readings(self, fleet: Fleet, listed: pl.DataFrame) -> None:
        """A listed workload that has readings and arrives during the replay queues as a job."""
        self._origin = holdout_origin(fleet, REPLAYED_S, self._settings.train)
        self._first = max(self._origin - HISTORY_S // fleet.step_s, 0)
        self.start_s = float(fleet.start_s + self._origin * fleet.step_s)
        self.services_end_s = float(fleet.end_s)
        origin = self._origin - self._first
        self._kept = fill_around(fleet.window(self._first, fleet.steps), origin)
        services = services_from(self._kept, origin, self._inputs.info)
        queueing = listed.filter(seconds("started") >= self.start_s)
        allowed = self._inputs.workloads.select("workload", "category", "allowed")
        self.services = services.join(queueing, on="workload", how="anti", maintain_order="left")
        self.services = self.services.join(allowed, "workload", "left", maintain_order="left")
        learned, replayed = origin * fleet.step_s, fleet.end_s - self.start_s
        self.notes.append(note("split readings", replayed_s=replayed, learned_s=learned))
        if ended := np.count_nonzero(self._kept.steps_read()) - len(services):
            self.notes.append(note("ended before", count=ended))

    def _split_jobs(self, ran: pl.DataFrame) -> None:
        train = TRAIN_SHARE_OF_JOBS if self._settings.train is None else self._settings.train
        submitted_s = ran.select(seconds("submitted")).to_series().to_numpy()
        self.start_s = arrival_origin_s(submitted_s, train)
        if earlier := np.count_nonzero(submitted_s < self.start_s):
            self.notes.append(note("split jobs", count=earlier, jobs=len(ran)))

    def _hosts(self, given: Hosts | None, readings: Fleet | None) -> Hosts:
        if given:
            kind = "pooled" if len(given) == 1 else "hosts"
            size = {"cores": given.cores, "gpus": given.capacity[:, GPU].sum()}
            self.notes.append(note(kind, count=len(given), given=bool(self._settings.host), **size))
            return given
        if not readings or len(
            self.jobs.filter(~pl.col("workload").is_in(readings.names.tolist()))
        ):
            raise no_capacity(self.jobs)
        past = readings.window(self._first, self._origin)
        hosts, why = just_enough_hosts(past, self.services, self._settings, self._inputs.info)
        self.notes.append(why)
        return hosts

    def _without_unknown_labels(self, workloads: pl.DataFrame) -> pl.DataFrame:
        """Hosts without any label stand for every partition."""
        wanted = workloads["allowed"].drop_nulls().unique()
        labelled = any(len(labels) > 1 for labels in self.hosts.labels)  # its name is one
        if len(wanted) and not labelled and not any(self.hosts.mask(w).any() for w in wanted):
            self.notes.append(note("no labels"))
            return workloads.with_columns(allowed=pl.lit(None, pl.String))
        return workloads

    def _choose_services(self) -> None:
        if self.services.is_empty():
            return
        services, limit = self._without_unknown_labels(self.services), self._settings.limit
        if limit and len(services) > limit and self.jobs.is_empty():
            count = max(round(len(self.hosts) * limit / len(services)), 1)
            self.notes.append(note("sample", services=limit, hosts=count))
            services, self.hosts = services.sample(limit, seed=0), self.hosts.sample(count)
        self.services = services_that_fit(services, self.hosts)
        running = int(self.services["carried_over"].sum())
        self.notes.append(note("services", running=running, later=len(self.services) - running))
        if misfits := len(services) - len(self.services):
            self.notes.append(note("services misfit", count=misfits))

    def _choose_jobs(self) -> None:
        jobs = self._without_unknown_labels(self.jobs)
        if limit := self._settings.limit:
            jobs = jobs.head(int(jobs["carried_over"].sum()) + limit)
        fitting = that_fit(as_gangs(jobs, self.hosts), self.hosts)
        if gangs := (fitting["pieces"] > 1).sum():
            self.notes.append(note("gangs", count=gangs))
        if (queues := fitting["allowed"].n_unique()) > 1:
            self.notes.append(note("queues", count=queues))
        carried = int(fitting["carried_over"].sum())
        unscored = carried + int(self._settings.warm_up * (len(fitting) - carried))
        self.jobs = fitting.with_columns(scored=pl.int_range(pl.len()) >= unscored)
        if self.jobs.is_empty() and self.services.is_empty():
            raise InputError("no workload is left to replay; lower --train")
        if len(jobs):
            self.notes.append(
                note("jobs", scored=len(fitting) - unscored, unscored=unscored, carried=carried)
            )
        if misfits := len(jobs) - len(fitting):
            self.notes.append(note("jobs misfit", count=misfits))

    def _keep_readings(self) -> None:
        names = {*self.jobs["workload"], *self.services["workload"]}
        self.fleet = self._kept.only("cpu").take(self._kept.among(names))
        origin = self._origin - self._first
        self.past = self.fleet.window(0, origin)
        self.future = self.fleet.window(origin, self.fleet.steps)
