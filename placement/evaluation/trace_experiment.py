"""A replay of the later part of a trace, by policies that have learned from the earlier part."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from slackwater.bundle.as_of import Bundle
from slackwater.bundle.predictor import Predictor
from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.settings.evaluate import EvaluateSettings, Part
from slackwater.placement.cluster.job import CPU, MEMORY
from slackwater.placement.cluster.performance import SIZE_AXES, Performance
from slackwater.placement.evaluation.experiment import Experiment
from slackwater.placement.evaluation.figures import waiting_figures
from slackwater.placement.evaluation.jobs import that_fit
from slackwater.placement.evaluation.notes import note
from slackwater.placement.evaluation.scale_model import shrinkage, shrunk
from slackwater.placement.evaluation.split import TrainTestSplit
from slackwater.placement.evaluation.stretches import by_stretch, with_stretches
from slackwater.placement.policies.base import Subject
from slackwater.placement.policies.policy import PredictionSource
from slackwater.placement.policies.slurm_conf import read_slurm_conf
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.placement.replay.speeds import MeasuredSpeeds, Speeds
from slackwater.predictors.completion.matrix import INTERFERENCE
from slackwater.predictors.demand.scenarios import DemandScenarios

BULKY = 0.25  # of a host's memory
TRAINED_PER_REPLAYED = 10  # with a limit on the jobs replayed, training is limited too


class TraceExperiment(Experiment):
    def __init__(self, bundle: Bundle, settings: EvaluateSettings, part: Part = "all") -> None:
        super().__init__(bundle, settings)
        self.part, self._chosen = part, TrainTestSplit(bundle.inputs, settings, part)
        chosen = self._chosen
        self._bundle = bundle.as_of(chosen.start_s)
        self.notes += chosen.notes
        self.headline = "slowdown" if len(chosen.jobs) else "unserved"
        self._jobs, self.hosts, self._speeds = chosen.jobs, chosen.hosts, Speeds()
        self.full_size = chosen.hosts  # which `hosts` is too, unless it has been shrunk
        self._predictors: dict[tuple[str, ...], Predictor | None] = {}
        self._use_measurements()
        self.policy_weights = self._bundle.inputs.policy_weights
        if bundle.inputs.policy_weights and not self.policy_weights:
            self.notes.append(note("shipped weights"))
        if settings.slurm_conf and len(self._jobs):
            self._read_site()
        self._score(self._jobs)

    def _read_site(self) -> None:
        text = self.settings.read_slurm_conf()
        try:
            self.site, left_out = read_slurm_conf(text)
        except InputError as error:
            raise InputError.at(self.settings.slurm_conf, str(error)) from None
        if int(self.site.get("PriorityWeightQOS", 0)):
            self.notes.append(note("no qos"))
        if left_out:
            self.notes.append(note("options left out", names=tuple(left_out)))

    def _score(self, jobs: pl.DataFrame) -> None:
        """Settle on these jobs, their stretches, and what the trace recorded of them."""
        waits_s = jobs.filter("scored")["recorded_wait_s"].to_numpy()
        self._jobs = with_stretches(jobs, np.quantile(waits_s, 0.95) if len(waits_s) else 0)
        if self._chosen.has_recorded_waits:
            waited = self._jobs.filter("scored").with_columns(
                wait_s="recorded_wait_s", turnaround_s=pl.col("recorded_wait_s") + pl.col("run_s")
            )
            self.recorded, self.recorded_stretches = waiting_figures(waited), by_stretch(waited)

    def shrink(self, times: int | None = None) -> int:
        """Become a scale model, by default of the size that a survey can afford; and tell how."""
        if len(self._chosen.services):
            return 1
        if (times := times or shrinkage(self._jobs, self.hosts)) > 1:
            jobs, self.hosts = shrunk(self._jobs, self.hosts, times)
            self._score(that_fit(jobs, self.hosts))
            count = int(self._jobs["scored"].sum())
            self.notes.append(note("scale model", times=times, hosts=len(self.hosts), jobs=count))
        return times

    def pair_with(self, other: "TraceExperiment") -> None:
        """Keep to the jobs that both can run, score them alike, and train only once."""
        mine = self._jobs.join(other._jobs, on="workload", how="semi", maintain_order="left")
        theirs = other._jobs.join(mine, on="workload", how="semi", maintain_order="left")
        if unpaired := len(self._jobs) - len(mine):
            self.notes.append(note("unpaired", count=unpaired))
        self._score(mine)
        other._score(theirs.with_columns(mine["scored"]))
        other._predictors = self._predictors

    def _use_measurements(self) -> None:
        """A measured job with a target may run at any size; a target on another means nothing."""
        programs = [name for matrix in self.matrices.values() for name in matrix.workloads]
        measured = pl.any_horizontal(pl.col("workload", "name").is_in(programs)).fill_null(False)
        aimed = measured & (pl.col("target") > 0).fill_null(False)
        # A target in rates becomes a time, as its measurements did, on the first axis that has any.
        scales = {
            name: matrix.rates.get(name)
            for axis in reversed((*SIZE_AXES, INTERFERENCE))
            if (matrix := self.matrices.get(axis))
            for name in matrix.workloads
        }
        program = pl.when(pl.col("workload").is_in(programs)).then("workload").otherwise("name")
        scale = program.replace_strict(scales, default=None, return_dtype=pl.Float64)
        self._jobs = self._jobs.with_columns(
            target=pl.when(aimed).then((scale / pl.col("target")).fill_null(pl.col("target"))),
            core=pl.when(aimed).then(1).otherwise("core"),
            elastic=pl.col("elastic") + aimed * (pl.col("core") - 1),
        )
        if self._jobs.select(measured.any()).item():
            truth = Performance(self.matrices, self._chosen.hosts.labels)
            self._speeds = MeasuredSpeeds(truth, self._jobs["target"].count() > 0)

    def scenario(self, seed: int = 0, load: float = 1.0) -> SimulationInput:
        """Load packs jobs' arrivals closer together or, without jobs, takes cores off hosts."""
        chosen, random = self._chosen, np.random.default_rng(seed)
        hosts, start_s = self.hosts, chosen.start_s
        services = self._shuffled(chosen.services, random)
        delay_s = random.random(len(self._jobs)) * (self.settings.jitter if seed else 0)
        later_s = (pl.col("submitted_s") - start_s) / load + pl.Series(delay_s)
        jobs = self._jobs.with_columns(
            submitted_s=pl.when("carried_over").then(start_s).otherwise(start_s + later_s)
        )
        if jobs.is_empty():
            capacity = hosts.capacity.copy()
            capacity[:, CPU] /= load
            hosts = replace(hosts, capacity=capacity)
        scored_s = jobs.filter("scored")["submitted_s"].to_numpy()
        window_s: tuple[float, float] | None = None
        if len(services):
            window_s = start_s, chosen.services_end_s
        elif len(scored_s) and np.ptp(scored_s) > self.settings.jitter:
            window_s = scored_s.min(), scored_s.max()
        return SimulationInput.of(
            pl.concat([services, jobs], how="diagonal_relaxed"),
            hosts,
            speeds=self._speeds,
            fleet=chosen.fleet,
            window_s=window_s,
            costs=self.costs,
        )

    def _shuffled(self, services: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
        """Those that need much memory go first, or spreading would leave no host for them."""
        if services.is_empty():
            return services
        bulky = pl.col("memory") / self._chosen.hosts.capacity[:, MEMORY].max()
        # The draw depends on the name alone, so that later arrivals cannot change the order.
        draw = pl.col("workload").hash(int(random.integers(2**32)))
        return services.sort(-bulky.clip(BULKY), draw)

    def demand(self, prediction_source: PredictionSource) -> DemandScenarios | None:
        if self._chosen.fleet is None:
            return None
        return self._future if prediction_source == "perfect" else self._past

    @cached_property
    def _past(self) -> DemandScenarios | None:
        demand = (
            self._bundle.on(fleet=self._chosen.past).scenarios()
            if self._chosen.past.steps
            else None
        )
        if not demand:
            self.notes.append(note("too new"))
            return None
        return demand

    @cached_property
    def _future(self) -> DemandScenarios:
        return DemandScenarios.from_future(self._chosen.future, self._bundle)

    def predictor(self, uses: frozenset[Subject]) -> Predictor | None:
        has_cpu_labels = self._jobs["cpu_p95"].is_not_null().any()
        wanted = {"lifetime": "run_time" in uses, "cpu_p95": "usage" in uses and has_cpu_labels}
        targets = tuple(target for target in wanted if wanted[target])
        if targets not in self._predictors:
            self._predictors[targets] = self._predictor_of(targets) if targets else None
        return self._predictors[targets]

    def _predictor_of(self, targets: tuple[str, ...]) -> Predictor | None:
        """What `export` would have written at the split, less the models that nothing asks for."""
        inputs, limit = self._bundle.inputs, self.settings.limit
        past = inputs.jobs if len(self._jobs) else inputs.workloads
        if limit:
            past = past.sort("submitted", maintain_order=True).tail(TRAINED_PER_REPLAYED * limit)
        try:
            return self._bundle.on(workloads=past).predictor(targets)
        except NotApplicable:
            self.notes.append(note("no labels to learn"))
            return None
