"""The comparisons that are made when no policy is named, sized to take seconds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from slackwater.core.settings.evaluate import Part
from slackwater.core.units import MINUTE
from slackwater.placement.evaluation.capacity import DEMAND_PERCENTILE
from slackwater.placement.evaluation.experiment import Experiment
from slackwater.placement.evaluation.notes import note
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.placement.replay.speeds import MeasuredSpeeds

# Services are cheap to replay, and their results depend most on the order of arrival. Jobs
# are compared over stretches of the trace, so more of them tell more than further seeds do.
SEEDS: dict[Part, int] = {"services": 5, "jobs": 1, "all": 3, "measured": 3}
# Most services or jobs in each part, and the same where three or more parts share the time.
LIMITS: dict[Part, int] = {"services": 400, "jobs": 4000, "all": 300, "measured": 150}
SHARED_LIMITS: dict[Part, int] = {"services": 200, "jobs": 350, "all": 150, "measured": 80}
SHARED_SEEDS = 3
# Jobs that ask for a share of the cluster within QUIET are sped up until they ask for BUSY.
QUIET, BUSY = (0.05, 0.5), 0.9
QUEUEING_S = 10 * MINUTE  # a recorded mean wait above this shows a busy partition, however small
# Services whose hosts have this many times the cores needed are also replayed with just enough.
ROOMY = (1.25, 10)


class Entry(NamedTuple):
    """A policy, and whether a scenario has anything to show it on."""

    policy: str
    applies: Callable[[SimulationInput], bool] = lambda scenario: True
    when_shared: bool = True  # also when the trace has other parts to survey


def has_several_hosts(scenario: SimulationInput) -> bool:
    return len(scenario.hosts) > 1


def has_cpu_use(scenario: SimulationInput) -> bool:
    return scenario.fleet is not None or (scenario.jobs["cpu_use"] != scenario.jobs["cpu"]).any()


def has_tenants(scenario: SimulationInput) -> bool:
    return scenario.jobs["tenant"].n_unique() > 1


def has_gpu_jobs(scenario: SimulationInput) -> bool:
    return bool(scenario.jobs["gpu"].max())


def has_time_limits(scenario: SimulationInput) -> bool:
    return bool(scenario.jobs["time_limit_s"].count())


def has_elastic_jobs(scenario: SimulationInput) -> bool:
    return bool(scenario.jobs["elastic"].max())


def has_measured_elastic_jobs(scenario: SimulationInput) -> bool:
    return has_elastic_jobs(scenario) and isinstance(scenario.speeds, MeasuredSpeeds)


POLICIES: dict[Part, tuple[Entry, ...]] = {
    "services": (
        Entry("requests"),
        Entry("overcommit"),
        Entry("resource-central", has_cpu_use),
        Entry("n-sigma", has_cpu_use),
        Entry("windows", has_cpu_use),
        Entry("period-aware", has_cpu_use),
        Entry("joint", has_cpu_use),
        Entry("deepplace@ours", has_cpu_use),
    ),
    "jobs": (
        Entry("fifo"),
        Entry("easy"),
        Entry("fair-share", has_tenants),
        Entry("slurm", has_time_limits, when_shared=False),
        Entry("slurm-fair", lambda s: has_time_limits(s) and has_tenants(s), when_shared=False),
        Entry("slurm-small", has_time_limits, when_shared=False),
        Entry("backfill"),
        Entry("qssf@ours", has_gpu_jobs),
        Entry("least-wait@ours", has_gpu_jobs),
        Entry("fgd-fill", lambda s: has_gpu_jobs(s) and has_several_hosts(s)),
        Entry("malleable", has_elastic_jobs),
        Entry("flexible", has_elastic_jobs),
        Entry("srpt+flexible@ours", has_elastic_jobs),
        Entry("scale-out@ours", has_measured_elastic_jobs),
        Entry("tetris", has_several_hosts, when_shared=False),
        Entry("lifetime-aware", has_several_hosts, when_shared=False),
    ),
    "all": (
        Entry("fifo"),
        Entry("joint", has_cpu_use),
        Entry("tsf+flexible", has_tenants),
        Entry("tsf+flexible+joint@ours", lambda s: has_tenants(s) and has_cpu_use(s)),
    ),
    "measured": (Entry("least-loaded"), Entry("paragon"), Entry("quasar")),
}


def policies_for(part: Part, scenario: SimulationInput, shared: bool) -> list[str]:
    entries = [entry for entry in POLICIES[part] if entry.when_shared or not shared]
    return [entry.policy for entry in entries if entry.applies(scenario)]


def usual_host(hosts: pl.DataFrame) -> str:
    """The commonest size among the largest hosts by memory, which every service fits on."""
    largest = hosts.filter(pl.col("memory").eq_missing(pl.max("memory")))
    usual = largest.filter(cpu=largest["cpu"].mode().max()).row(0, named=True)
    return ",".join(f"{key}={usual[key]}" for key in ("cpu", "memory", "workloads") if usual[key])


def loads_for(experiment: Experiment, scenario: SimulationInput) -> tuple[float, ...]:
    """Load factors at which the policies can be told apart."""
    if experiment.part == "services" and scenario.fleet:
        demand = np.nansum(scenario.replayed_readings()["cpu"], axis=0)
        full = scenario.hosts.cores / max(np.quantile(demand, DEMAND_PERCENTILE), 1e-9)
        if ROOMY[0] < full < ROOMY[1]:
            experiment.notes.append(note("roomy", load=full))
            return 1.0, round(full, 1)
    elif experiment.part == "jobs":
        offered, waited_s = offered_load(scenario), experiment.recorded.get("wait_s") or 0
        if QUIET[0] < offered < QUIET[1] and waited_s < QUEUEING_S:
            experiment.notes.append(note("quiet", offered=offered, load=BUSY / offered))
            return (round(BUSY / offered, 1),)
    return (1.0,)


def offered_load(scenario: SimulationInput) -> float:
    """The share of the scarcest resource that jobs ask for while they keep arriving."""
    if scenario.window_s is None:
        return 1.0
    first_s, last_s = scenario.window_s
    start_s = pl.col("submitted_s")
    held_s = (start_s + pl.col("run_s")).clip(first_s, last_s) - start_s.clip(first_s, last_s)
    size = pl.col("core") + pl.col("elastic")
    asked = scenario.jobs.select((pl.col("cpu", "memory", "gpu") * size * held_s).sum()).row(0)
    capacity = scenario.hosts.capacity.sum(axis=0)
    shares = [amount / has for amount, has in zip(asked, capacity, strict=False) if has]
    return max(shares) / (last_s - first_s)
