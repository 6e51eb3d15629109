"""The client: a whole bundle in memory, answering and learning as workloads come and go."""

import math
import os
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from slackwater.bundle.format import (
    MANIFEST,
    manifest_of,
    pack_arrays,
    read_bundle,
    unpack,
    write_bundle,
)
from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.named_arrays import add_prefix, strip_prefix
from slackwater.features.arrivals.jobs import (
    ABSENT,
    DEPLOYMENT,
    LIMIT,
    STARTED,
    SUBMITTED,
    Moment,
    encode,
    seconds,
)
from slackwater.features.arrivals.targets import LIFETIME, TARGETS
from slackwater.features.arrivals.tracker import Tracker
from slackwater.predictors.arrivals.answer import Answer
from slackwater.predictors.arrivals.estimate import Lifetime
from slackwater.predictors.arrivals.model import ArrivalModel

MODELS_FILE, HISTORY_FILE = "arrival_models.npz", "arrival_history.npz"


class _Question(NamedTuple):
    """Kept so that `submitted` need not repeat the work of the `predict` before it."""

    columns: Mapping[str, Any]
    job: np.ndarray
    features: dict[str, np.ndarray]
    answer: Answer


class Predictor:
    """Safe to share between threads. Times are datetimes (UTC if naive) or epoch seconds."""

    def __init__(
        self,
        models: Mapping[str, ArrivalModel],
        tracker: Tracker,
        parts: Mapping[str, bytes] | None = None,
        about: Mapping[str, Any] | None = None,
    ) -> None:
        self.about = dict(about or {})
        self._models, self._tracker, self._parts = dict(models), tracker, dict(parts or {})
        self._lock = threading.Lock()
        self._lifetimes = tracker.histories.get(LIFETIME.name)
        self._asked: _Question | None = None  # the latest, until an event outdates it

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Predictor":
        """Read and verify a bundle. The first answer is then as quick as any other."""
        return cls.from_parts(*read_bundle(Path(folder)), folder)

    @classmethod
    def from_parts(
        cls, files: Mapping[str, bytes], about: Mapping[str, Any], source: object
    ) -> "Predictor":
        """A predictor from a bundle's files. `source` names them in errors."""
        parts, models, tracker = dict(files), {}, Tracker({})
        if MODELS_FILE in parts or HISTORY_FILE in parts:
            if MODELS_FILE not in parts or HISTORY_FILE not in parts:
                raise InputError.at(source, "is damaged (a part is missing); export it again")
            models = restore_models(unpack(MODELS_FILE, parts.pop(MODELS_FILE)))
            tracker = Tracker.restore(unpack(HISTORY_FILE, parts.pop(HISTORY_FILE)))
        for name, model in models.items():
            if not model.answers_as_trained():
                raise InputError.at(source, f"the {name} model does not answer as it was trained")
            tracker.sources[name].warm_up()
        predictor = cls(models, tracker, parts, about)
        repr(predictor.predict(submitted=0.0))  # loads the rest of the compiled code
        return predictor

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a bundle that includes what has been learned since loading."""
        parts = dict(self._parts)
        if self._models:
            parts[MODELS_FILE] = pack_arrays(model_arrays(self._models))
            parts[HISTORY_FILE] = pack_arrays(self.copy()._tracker.arrays())
        write_bundle(Path(folder), parts | {MANIFEST: manifest_of(parts, self.about)})

    def copy(self) -> "Predictor":
        """A predictor with the same models that learns apart from this one."""
        with self._lock:
            tracker = Tracker.restore(self._tracker.arrays())
        return Predictor(self._models, tracker, self._parts, self.about)

    @property
    def targets(self) -> tuple[str, ...]:
        """What it can predict about a new workload."""
        return tuple(self._models)

    @property
    def rules(self) -> tuple[str, ...]:
        """The targets for which it repeats the last similar workload instead of using a model."""
        return tuple(name for name, model in self._models.items() if model.use_rule)

    @property
    def parts(self) -> tuple[str, ...]:
        """The bundle's other predictors, such as shapes and forecasts."""
        return tuple(Path(name).stem for name in self._parts)

    def part(self, name: str) -> Any:
        """One of `parts`, as a polars frame, a dict of arrays or a JSON value."""
        for file, content in self._parts.items():
            if Path(file).stem == name:
                return unpack(file, content)
        held = ", ".join(self.parts) or "none"
        raise NotApplicable(f"the bundle has no part {name!r}; its parts: {held}")

    def predict(self, **job: Any) -> Answer:
        """Ask about a workload before calling `submitted`. Takes any columns of `workloads`."""
        encoded = encode(job)
        with self._lock:
            features = self._tracker.describe(encoded)
            self._asked = _Question(job, encoded, features, self._answer(encoded, features))
            return self._asked.answer

    def predict_batch(self, jobs: pl.DataFrame | Iterable[Mapping[str, Any]]) -> list[Answer]:
        """Ask about many workloads, all against the same state."""
        rows = jobs.iter_rows(named=True) if isinstance(jobs, pl.DataFrame) else jobs
        encoded = [encode(job) for job in rows]
        with self._lock:
            return [self._answer(job, self._tracker.describe(job)) for job in encoded]

    def remaining(self, workload: str, now: Moment) -> Lifetime | None:
        """The run time left to a workload in flight; None for one that is not."""
        with self._lock:
            active = self._tracker.active_jobs.get(str(workload))
        if active is None or LIFETIME.name not in self._models:
            return None
        whole = self._models[LIFETIME.name].estimate(active.features, active.job[LIMIT])
        age_s = seconds(now) - self._tracker.began(active)
        return cast(Lifetime, whole).remaining(age_s if age_s > 0 else 0.0)

    @property
    def workloads_in_flight(self) -> list[str]:
        """Those that were submitted and have not ended, the oldest first."""
        with self._lock:
            return list(self._tracker.active_jobs)

    def in_flight(self, workload: str) -> tuple[float, float | None] | None:
        """The epoch seconds of its submission and, if any, its start; None if not in flight."""
        with self._lock:
            if (active := self._tracker.active_jobs.get(str(workload))) is None:
                return None
            submitted, started = active.job[[SUBMITTED, STARTED]].tolist()
        return submitted, None if math.isnan(started) else started

    def submitted(self, **job: Any) -> None:
        """Take note of a new workload. A repeat for one in flight is ignored."""
        if job.get("workload") is None:
            raise InputError("a submitted workload needs `workload`, its name")
        with self._lock:
            asked, self._asked = self._asked, None
            if asked and asked.columns == job:
                _, encoded, features, answer = asked
            else:
                encoded, store = encode(job), self._lifetimes
                features = {LIFETIME.name: store.describe(encoded)} if store else {}
                answer = self._answer(encoded, features)
            answer.get(LIFETIME.name)  # which notes in the job what was said, to be judged later
            censored = bool(job.get("censored_start"))
            self._tracker.submit(
                str(job["workload"]), encoded, censored, features.get(LIFETIME.name)
            )

    def eligible(self, workload: str, since: Moment | None) -> None:
        """Say from when a job that has not started may run. None holds it out of the queue."""
        with self._lock:
            self._asked = None
            self._tracker.set_eligible(str(workload), math.inf if since is None else seconds(since))

    def started(self, workload: str, now: Moment) -> None:
        with self._lock:
            self._asked = None
            self._tracker.start(str(workload), seconds(now))

    def ended(
        self,
        workload: str,
        now: Moment,
        *,
        cpu_mean: float | None = None,
        cpu_p95: float | None = None,
        workload_class: str | None = None,
    ) -> None:
        """Learn from a workload's end, and from its CPU use in cores and its class if given."""
        labels = {"cpu_mean": cpu_mean, "cpu_p95": cpu_p95, "workload_class": workload_class}
        with self._lock:
            self._asked = None
            self._tracker.end(str(workload), seconds(now), labels)

    def forget(self, workload: str, now: Moment) -> None:
        """Drop a workload in flight whose end was lost, and learn nothing from it."""
        with self._lock:
            self._asked = None
            self._tracker.forget(str(workload), seconds(now))

    def _answer(self, job: np.ndarray, features: Mapping[str, np.ndarray]) -> Answer:
        store = self._lifetimes
        recent = (store.latest_jobs(job), job) if store and len(store.tenants) else None
        exceeds = self._tracker.deployments.exceeded(job) if job[DEPLOYMENT] != ABSENT else {}
        return Answer(
            self._models, self._tracker.sources, features, float(job[LIMIT]), exceeds, recent
        )


def model_arrays(models: Mapping[str, ArrivalModel]) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for target, model in models.items():
        arrays |= add_prefix(target, model.arrays())
    return arrays


def restore_models(arrays: Mapping[str, np.ndarray]) -> dict[str, ArrivalModel]:
    found = {name: strip_prefix(arrays, name) for name in TARGETS}
    return {name: ArrivalModel.restore(TARGETS[name], own) for name, own in found.items() if own}
