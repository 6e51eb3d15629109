"""The five fair orders on one scenario: who waits, and who holds what."""

from dataclasses import replace

import numpy as np
import polars as pl

from slackwater.bundle.as_of import Bundle
from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.progress import track
from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.placement.cluster.job import MEMORY
from slackwater.placement.evaluation.default_suite import offered_load
from slackwater.placement.evaluation.notes import Note, note
from slackwater.placement.evaluation.trace_experiment import TraceExperiment
from slackwater.placement.replay.engine import replay
from slackwater.placement.replay.outcome import Outcome
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.placement.shares.rules import RULES, tasks_alone

SHOWN_TENANTS, POINTS = 6, 120
CONTENDED, MAX_DOUBLINGS, FEWER_HOSTS = 0.7, 12, 40
SAME_S = 1e-3


def contended(bundle: Bundle, settings: EvaluateSettings) -> tuple[SimulationInput, list[Note]]:
    """The jobs, with tenants, on a cluster busy enough for the order to matter; and how so."""
    experiment = TraceExperiment(bundle, settings, "jobs")
    scenario = _sped_up(experiment)
    free_to_shrink = not (scenario or settings.host or settings.hosts)
    if free_to_shrink and (smaller := _on_fewer_hosts(bundle, settings)):
        experiment, scenario = smaller, _sped_up(smaller)
    if not scenario or not scenario.jobs["run_s"].max():
        raise NotApplicable("the jobs never fill the cluster; set fewer evaluate.hosts")
    if scenario.jobs["tenant"].n_unique() > 1:
        return scenario, experiment.notes
    shape = pl.struct("cpu", "memory", "gpu", "allowed")
    if scenario.jobs.select(shape.n_unique()).item() < 2:
        raise NotApplicable("fair orders need jobs of two tenants or more")
    jobs = scenario.jobs.with_columns(tenant=pl.format("shape {}", shape.rank("dense")))
    return replace(scenario, jobs=jobs), [*experiment.notes, note("synthetic tenants")]


def _on_fewer_hosts(bundle: Bundle, settings: EvaluateSettings) -> TraceExperiment | None:
    """On `FEWER_HOSTS`, doubled until the jobs fit."""
    hosts = FEWER_HOSTS
    while hosts < len(bundle.inputs.hosts):
        try:
            experiment = TraceExperiment(
                bundle, settings.model_copy(update={"hosts": hosts}), "jobs"
            )
        except InputError:
            hosts *= 2
        else:
            experiment.notes.append(note("fewer hosts", count=len(bundle.inputs.hosts)))
            return experiment
    return None


def _sped_up(experiment: TraceExperiment) -> SimulationInput | None:
    recorded = offered_load(experiment.scenario())
    for load in (2**doublings for doublings in range(MAX_DOUBLINGS + 1)):
        scenario = experiment.scenario(load=load)
        if scenario.window_s is None:  # they arrive all at once
            held = scenario.demands().T @ scenario.jobs.select("core", "elastic").to_numpy().sum(1)
            if (held <= scenario.hosts.capacity.sum(axis=0)).all():
                return None
        elif offered_load(scenario) < CONTENDED:
            continue
        if load > 1:
            experiment.notes.append(note("sped up", offered=recorded, load=load))
        return scenario
    return None


def compare_fair_orders(scenario: SimulationInput) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tables `fair_orders` and `tenant_shares`."""
    policies: list[str] = [*RULES]
    if np.isfinite(scenario.hosts.capacity[:, MEMORY]).all() and scenario.jobs["memory"].max():
        policies.append("cmmf:resource=memory")
    outcomes = {name: replay(scenario, name) for name in track(policies, "Replaying fair orders")}
    ours = outcomes["tsf"].jobs
    rows = [{"policy": name} | _against(ours, outcome.jobs) for name, outcome in outcomes.items()]
    first_s, last_s = ours.select(pl.min("submitted_s"), pl.max("started_s")).row(0)
    times_s = np.linspace(first_s, max(last_s, first_s + 1), POINTS)
    parts = _parts(scenario)
    timelines = [
        _shares(outcome, parts, times_s).with_columns(policy=pl.lit(name))
        for name, outcome in outcomes.items()
    ]
    return pl.DataFrame(rows), pl.concat(timelines)


def _against(ours: pl.DataFrame, theirs: pl.DataFrame) -> dict[str, float]:
    jobs = theirs.with_columns(
        wait_s=pl.col("started_s") - pl.col("submitted_s"),
        gain_s=pl.col("started_s") - ours["started_s"],
    ).filter("scored")
    by_tenant = jobs.group_by("tenant").agg(pl.mean("wait_s"))
    return jobs.select(
        pl.mean("wait_s"),
        tsf_faster=(pl.col("gain_s") > SAME_S).mean(),
        tsf_slower=(pl.col("gain_s") < -SAME_S).mean(),
        tenant_wait_s=pl.lit(by_tenant["wait_s"].mean()),
    ).row(0, named=True)


def _parts(scenario: SimulationInput) -> pl.DataFrame:
    """What one component adds to its tenant's task share, for the busiest tenants' jobs."""
    demands, shape = np.unique(scenario.demands(), axis=0, return_inverse=True)
    whole = np.array([tasks_alone(demand, scenario.hosts.capacity).sum() for demand in demands])
    jobs = scenario.jobs.with_row_index("job").with_columns(part=1 / whole[shape.ravel()])
    work = pl.col("part") * (pl.col("core") + pl.col("elastic")) * pl.col("run_s")
    busiest = jobs.group_by("tenant").agg(work=work.sum()).sort("work", "tenant")
    jobs = jobs.join(busiest.tail(SHOWN_TENANTS), on="tenant", how="semi")
    return jobs.select(pl.col("job").cast(pl.Int64), "tenant", "part")


def _shares(outcome: Outcome, parts: pl.DataFrame, times_s: np.ndarray) -> pl.DataFrame:
    frames = []
    for (tenant,), spans in outcome.spans.join(parts, on="job").group_by("tenant"):
        came, left = (
            np.bincount(np.searchsorted(times_s, spans[moment]), spans["part"], POINTS + 1)
            for moment in ("start_s", "end_s")
        )
        share = (came - left).cumsum()[:POINTS].clip(0)
        columns = {"tenant": tenant, "elapsed_s": times_s - times_s[0], "share": share}
        frames.append(pl.DataFrame(columns))
    return pl.concat(frames).sort("tenant", "elapsed_s")
