"""What must hold under every registered policy."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from bundles import bundle_of

from slackwater.core.fleet import Fleet
from slackwater.core.units import DAY, HOUR
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.job import CPU
from slackwater.placement.cluster.predictions import Predictions
from slackwater.placement.evaluation.figures import measure
from slackwater.placement.policies.policy import ORDERS, PLACEMENTS, SIZINGS, Policy
from slackwater.placement.replay.engine import replay
from slackwater.placement.replay.simulation_input import SimulationInput

NAMES = [*ORDERS.names(), *SIZINGS.names(), *PLACEMENTS.names()]
HOSTS = Hosts.of([8, 8, 16, 16], [32, 32, 64, 64], [0, 0, 2, 4], labels=["a", "b", "a", "b"])
START_S, SERVICES, JOBS = 4 * DAY, 8, 30
few_seeds = pytest.mark.parametrize("seed", range(2))


@cache
def random_scenario(seed):
    random = np.random.default_rng(seed)
    fleet = Fleet.of({"cpu": random.gamma(1, 1.5, (SERVICES, 5 * 24))}, step_s=HOUR)
    services = {
        "workload": fleet.names.tolist(),
        "submitted_s": START_S + HOUR * random.choice([0, 0, 3], SERVICES),
        "run_s": HOUR * random.integers(2, 20, SERVICES),
        "cpu": random.choice([2, 8], SERVICES),
        "memory": random.integers(1, 8, SERVICES),
        "service": True,
    }
    spread, run_s = random.random(JOBS) < 0.3, random.exponential(3 * HOUR, JOBS)
    jobs = {
        "workload": [f"job-{number}" for number in range(JOBS)],
        "submitted_s": START_S + np.round(random.uniform(0, 20, JOBS)) * HOUR,
        "run_s": run_s,
        "time_limit_s": run_s * random.uniform(0.8, 5, JOBS),
        "cpu": random.choice([0.5, 1, 3], JOBS),
        "memory": random.integers(1, 12, JOBS),
        "gpu": np.where(spread, 0, random.choice([0, 0, 0.25, 0.5], JOBS)),
        "core": random.integers(1, 3, JOBS),
        "elastic": np.where(spread, 0, random.integers(0, 3, JOBS)),
        "spread": spread,
        "tenant": random.choice(["x", "y", "z"], JOBS),
        "allowed": random.choice(["", "a", "b"], JOBS),
    }
    frame = pl.concat([pl.DataFrame(services), pl.DataFrame(jobs)], how="diagonal_relaxed")
    return SimulationInput.of(frame, HOSTS, fleet=fleet, window_s=(START_S, START_S + DAY))


def run(scenario, policy, seed=0):
    predictions = Predictions()
    predictions.demand = bundle_of(scenario.fleet.window(0, START_S // HOUR)).scenarios()
    return replay(scenario, policy, predictions, seed)


def with_jobs(outcome):
    return outcome.spans.join(outcome.jobs.with_row_index("job").cast({"job": pl.Int64}), on="job")


def present_at_each_start(spans):
    moments = spans.select("host", moment_s="start_s").unique()
    return spans.join(moments, on="host").filter(
        pl.col("moment_s").is_between("start_s", "end_s", closed="left")
    )


@pytest.mark.parametrize("name", NAMES)
@few_seeds
def test_work_is_conserved_and_hard_limits_hold(name, seed):
    scenario = random_scenario(seed)
    outcome = run(scenario, name)
    spans, jobs = with_jobs(outcome), outcome.jobs

    done = spans.group_by("job").agg(
        held=(pl.col("end_s") - pl.col("start_s")).sum(),
        owed=(pl.col("run_s") * (pl.col("core") + pl.col("elastic"))).first(),
    )
    assert len(done) == jobs["started_s"].count() == jobs["ended_s"].count()
    assert jobs.filter(~pl.col("service"))["ended_s"].count() == JOBS
    assert done["held"].to_numpy() == pytest.approx(done["owed"].to_numpy())
    assert (spans["start_s"] >= spans["submitted_s"]).all()

    present = present_at_each_start(spans)
    totals = present.group_by("host", "moment_s").agg(pl.sum("memory", "gpu"))
    assert (totals.select("memory", "gpu").to_numpy() <= HOSTS.capacity[totals["host"], 1:3]).all()
    assert all(HOSTS.mask(allowed)[host] for host, allowed in spans["host", "allowed"].rows())
    assert not present.filter("spread")["job", "host", "moment_s"].is_duplicated().any()

    figures, _ = measure(scenario, outcome)
    assert 0 <= figures["utilization"] <= figures["utilization_in_use"] <= 1


@pytest.mark.parametrize("name", PLACEMENTS.names())
@few_seeds
def test_a_limit_is_passed_only_by_a_counted_failure(name, seed):
    policy, over = Policy.parse(name), set()
    placed = policy.placement.placed

    def checking(self, job, host):
        placed(job, host)
        cluster = self.view.cluster
        cores, alone = cluster.capacity[host, CPU], len(cluster.residents[host]) == 1
        expected = self.predicted_peak(np.array([host]))[0]
        requested = cluster.used[host, CPU] / self.cpu_ratio
        if max(expected, requested) > 1.0001 * cores and (job.service or not alone):
            over.add(job.index)

    policy.placement.__class__ = type("Checked", (type(policy.placement),), {"placed": checking})
    outcome = run(random_scenario(seed), policy)
    assert over <= set(outcome.jobs["forced"].arg_true())


@pytest.mark.parametrize("name", NAMES)
@few_seeds
def test_a_seed_gives_one_result_and_erasing_the_future_changes_no_decision(name, seed):
    scenario, cut_s = random_scenario(seed), START_S + 9.5 * HOUR
    whole = run(scenario, name, seed)
    assert run(scenario, name, seed).spans.equals(whole.spans)

    unfinished = (whole.jobs["ended_s"] > cut_s).fill_null(True)
    longer = pl.col("run_s") + unfinished.cast(int) * DAY
    jobs = scenario.jobs.with_columns(longer).filter(pl.col("submitted_s") < cut_s)
    fleet = scenario.fleet.window(0, int(cut_s // HOUR))
    erased = run(replace(scenario, jobs=jobs, fleet=fleet), name, seed)

    def decisions(outcome):
        early = outcome.spans.filter(pl.col("start_s") < cut_s)
        return sorted(early.with_columns(pl.col("end_s").clip(upper_bound=cut_s)).rows())

    assert decisions(erased) == decisions(whole)
