"""What a bundle knows of pods: their CPU history, their run times, and how they interfere."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from slackwater.bundle.as_of import Bundle, TraceInputs
from slackwater.bundle.predictor import Predictor
from slackwater.core.errors import InputError
from slackwater.core.fleet import Fleet
from slackwater.core.kubernetes import parse_container, pod_of
from slackwater.placement.cluster.job import CPU, MEMORY, Job
from slackwater.placement.cluster.predictions import Predictions, RunTime
from slackwater.placement.replay.trained import LEVELS
from slackwater.predictors.arrivals.estimate import Lifetime
from slackwater.predictors.demand.scenarios import DemandScenarios
from slackwater.predictors.demand.sizing import usage_column
from slackwater.serving.loaded import CONFIDENCE, LoadedBundle


class Knowledge:
    """`replicas` gives, for each name that a pod may have, the rows of `demand` that it can fill.

    `slowdowns` is programs x programs: a bound on the worse of the two slowdowns in each pair.
    """

    def __init__(self, loaded: LoadedBundle, kind: type[Bundle], cluster: str | None) -> None:
        self.loaded = loaded
        predictor = loaded.predictor
        self.demand: DemandScenarios | None = None
        self.end_s: float | None = None  # of the readings, which events do not move
        if "scenarios" in predictor.parts:
            bundle = _of_known_workloads(loaded, kind)
            self.demand = bundle.on(fleet=_by_pod(bundle.fleet, cluster)).scenarios() or None
            self.end_s = bundle.fleet.end_s
        self.replicas = _replicas(self.demand.names if self.demand else ())
        self.weights: Mapping[str, np.ndarray] | None = None
        if "policy_weights" in predictor.parts:
            self.weights = predictor.part("policy_weights")
        self.programs: Mapping[str, int] = {}
        self.slowdowns = np.ones((0, 0))
        if model := loaded.interference:
            profiles = [model.profile(name) for name in model.matrix.workloads]
            bounds = np.array([row.bound(CONFIDENCE) for row in model.pairs(profiles, profiles)])
            self.programs, self.slowdowns = model.matrix.row_of, np.maximum(bounds, bounds.T)


def _of_known_workloads(loaded: LoadedBundle, kind: type[Bundle]) -> Bundle:
    """From the history, as in a replay. The first bundles have only its filled-in scenarios."""
    known = loaded.predictor.part("scenarios")
    if "history" in loaded.predictor.parts:
        bundle = kind.from_files(loaded.files, loaded.predictor.about, loaded.folder)
        return bundle.on(fleet=bundle.fleet.take(bundle.fleet.among(known["workloads"])))
    fleet = Fleet.of(
        {"cpu": known["cpu"]},
        start_s=int(known["start_s"]),
        step_s=int(known["step_s"]),
        names=known["workloads"].tolist(),
        cpu_request=known["cpu_request"],
    )
    return kind(TraceInputs(fleet=fleet.take(~known["too_new"])))


def _by_pod(fleet: Fleet, cluster: str | None) -> Fleet:
    """The sums over each pod's containers, without the cluster in their names."""
    containers = [parse_container(name) for name in fleet.names]
    clusters = sorted({each.controller.cluster for each in containers if each})
    if (cluster is None and len(clusters) > 1) or (cluster and cluster not in clusters):
        held = ", ".join(filter(None, clusters)) or "none"
        raise InputError(f"set serve.cluster to one of the trace's clusters, which are: {held}")
    if not clusters:
        return fleet
    cluster = clusters[0] if cluster is None else cluster
    fleet = fleet.take(np.array([not c or c.controller.cluster == cluster for c in containers]))
    prefix = f"{cluster}/" if cluster else ""
    names, pods = np.unique(
        [pod_of(name).removeprefix(prefix) for name in fleet.names], return_inverse=True
    )
    sums = {}
    for column in {"cpu", usage_column("cpu", fleet.step_s)} & fleet.values.keys():
        total = sums[column] = np.full((len(names), fleet.steps), np.nan, np.float32)
        for pod, readings in zip(pods, fleet[column], strict=True):
            total[pod] = np.where(np.isnan(total[pod]), readings, total[pod] + np.fmax(readings, 0))
    requests = np.bincount(pods, np.nan_to_num(fleet.request("cpu")))
    return Fleet.of(
        sums,
        start_s=fleet.start_s,
        step_s=fleet.step_s,
        names=names.tolist(),
        cpu_request=np.where(requests > 0, requests, np.nan),
    )


def _replicas(names: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name in sorted(names, key=lambda name: (len(name), name)):
        found[name].append(name)
        owner, _, number = name.rpartition("#")
        if number.isdecimal():
            found[owner].append(name)
    return dict(found)


class PodPredictions(Predictions):
    """A pod without a history counts at its request, as a service does in a replay."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.demand, self.policy_weights = knowledge.demand, knowledge.weights
        self._predictor: Predictor = knowledge.loaded.predictor
        self._lifetimes: dict[Job, Lifetime | None] = {}

    def _lifetime(self, job: Job) -> Lifetime | None:
        if job not in self._lifetimes:
            facts: dict[str, Any] = {"tenant": job.tenant, "owner": job.name}
            facts |= {"cpu_request": job.demand[CPU], "memory_request": job.demand[MEMORY]}
            answer = self._predictor.predict(submitted=job.submitted_s, **facts)
            self._lifetimes[job] = answer.lifetime
        return self._lifetimes[job]

    def run_time(self, job: Job) -> RunTime:
        life = self._lifetime(job)
        return RunTime(life.q50, life.q90) if life else super().run_time(job)

    def run_times(self, job: Job) -> np.ndarray:
        life = self._lifetime(job)
        return np.array([*map(life.quantile, LEVELS)]) if life else super().run_times(job)

    def ended(self, job: Job, now_s: float) -> None:
        self._lifetimes.pop(job, None)
