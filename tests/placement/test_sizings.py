import numpy as np
import polars as pl
import pytest

from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.predictions import Predictions
from slackwater.placement.replay.engine import replay
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.placement.replay.speeds import Speeds


def ends(policy, cores, **jobs):
    return replay(SimulationInput.of(jobs, Hosts.of(cores)), policy).jobs["ended_s"].to_list()


def held(outcome, time_s):
    """Each job's components at a moment."""
    spans = outcome.spans.filter(pl.col("start_s") <= time_s, pl.col("end_s") > time_s)
    return np.bincount(spans["job"], minlength=len(outcome.jobs))


@pytest.mark.parametrize(
    ("sizing", "expected"),
    [
        ("rigid", [10, 20, 30, 40]),
        ("malleable", [10, 15, 22.5, 32.5]),
        ("flexible", [10, 15, 165 / 7, 199 / 7]),
        ("flexible:preempt=false", [10, 15, 165 / 7, 199 / 7]),
        ("scale-out", [10, 15, 165 / 7, 199 / 7]),
    ],
)
@pytest.mark.parametrize("cores", [10, [5, 3, 2]])
def test_four_applications_on_ten_units(sizing, expected, cores):
    assert ends(sizing, cores, run_s=[10] * 4, core=3, elastic=[4, 3, 5, 2]) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(("dims", "order"), [(1, [0, 1, 2]), (2, [1, 2, 0]), (3, [2, 0, 1])])
@pytest.mark.parametrize("name", ["sjf", "srpt", "hrrn"])
def test_size_has_one_to_three_dimensions(name, dims, order):
    jobs = {"run_s": [10, 11, 12], "core": [6, 4, 4], "memory": [1, 3, 1]}
    assert np.argsort(ends(f"{name}:dims={dims}@perfect", 6, **jobs)).tolist() == order


def test_hrrn_lets_a_long_job_in_where_sjf_starves_it():
    jobs = {"submitted_s": [0, 1, *range(5, 500, 10)], "run_s": [10, 30] + [10] * 50}
    assert ends("sjf@perfect", 1, **jobs)[1] == 540
    assert ends("hrrn@perfect", 1, **jobs)[1] == 50


def test_without_predictions_orders_go_by_time_limits():
    jobs = {"run_s": [1, 5], "time_limit_s": [60, 10]}
    assert ends("sjf@none", 1, **jobs) == [6, 5]


def test_preemption_takes_elastic_components_from_lower_ranks_only():
    jobs = {"submitted_s": [0, 95], "run_s": [100, 10], "core": 2, "elastic": [8, 6]}
    assert ends("sjf+flexible@perfect", 10, **jobs) == pytest.approx([108, 105])
    assert ends("sjf+flexible:preempt=false@perfect", 10, **jobs) == [100, 110]
    assert ends("srpt+flexible@perfect", 10, **jobs) == [100, 110]  # the first is nearly done


def test_a_fair_order_splits_elastic_components_evenly():
    jobs = {"submitted_s": [0, 1, 2], "run_s": 100, "tenant": list("abc"), "elastic": 11}
    outcome = replay(SimulationInput.of(jobs, Hosts.of([4] * 3)), "tsf+flexible")
    assert held(outcome, 1.5).tolist() == [6, 6, 0]
    assert held(outcome, 3).tolist() == [4, 4, 4]


@pytest.mark.parametrize("order", ["fifo", "srpt", "hrrn", "tsf", "drf", "backfill", "fair-share"])
@pytest.mark.parametrize("sizing", ["malleable", "flexible", "scale-out"])
def test_cores_stay_where_they_are_and_all_work_is_done(order, sizing):
    random, count = np.random.default_rng(len(order)), 60
    jobs = {
        "submitted_s": random.uniform(0, 300, count),
        "run_s": random.exponential(20, count),
        "cpu": random.integers(1, 3, count),
        "core": random.integers(1, 3, count),
        "elastic": random.integers(0, 6, count),
        "tenant": random.choice(list("abc"), count),
        "allowed": random.choice(["", "", "host-0|host-1"], count),
    }
    outcome = replay(SimulationInput.of(jobs, Hosts.of([8, 8, 6])), f"{order}+{sizing}@perfect")
    spans = outcome.spans.join(outcome.jobs.with_row_index("job"), on="job")
    throughout = (pl.col("start_s") == pl.col("started_s")) & (pl.col("end_s") == pl.col("ended_s"))
    each = spans.group_by("job").agg(
        kept=throughout.sum() >= pl.first("core"),
        work=((pl.col("end_s") - pl.col("start_s")) / (pl.col("core") + pl.col("elastic"))).sum(),
        run_s=pl.first("run_s"),
    )
    assert len(each) == count and each["kept"].all()
    assert each["work"].to_list() == pytest.approx(each["run_s"].to_list())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("order", ["tsf", "easy"])
def test_a_placement_by_usage_admits_more_than_requests_allow(order):
    jobs = {"run_s": [10] * 6, "tenant": list("aaaabb"), "core": 1, "elastic": 3, "cpu_use": 0.5}
    scenario = SimulationInput.of(jobs, Hosts.of([4, 4]))
    by_request, by_use = (
        held(replay(scenario, f"{order}+flexible+{place}@perfect"), 1)
        for place in ("requests", "joint")
    )
    assert (by_request.sum(), by_use.sum()) == (8, 16)
    assert (by_use[4:].sum() == 8) == (order == "tsf")  # only a fair order gives b its half


def flat_after_two(job, components):
    return min(components, 2) / 2 if job.name == "flat" else components / job.size


class KnownCurves(Predictions):
    speed = staticmethod(flat_after_two)


class CurvedSpeeds(Speeds):
    def of(self, job, cluster):
        return flat_after_two(job, len(job.hosts))


def test_scale_out_gives_components_to_the_job_that_can_use_them():
    jobs = {"run_s": [10, 10], "name": ["flat", "linear"], "elastic": [9, 7]}
    scenario = SimulationInput.of(jobs, Hosts.of(10), speeds=CurvedSpeeds())
    assert replay(scenario, "flexible").jobs["ended_s"].to_list() == [10, 20]
    assert replay(scenario, "scale-out", KnownCurves()).jobs["ended_s"].to_list() == [10, 10]


def test_scale_out_drops_a_curve_that_proves_wrong():
    jobs = {"submitted_s": [0, 5, 5], "run_s": [10, 0, 0], "name": "flat", "elastic": [9, 0, 0]}
    ended_s = replay(SimulationInput.of(jobs, Hosts.of(12)), "scale-out", KnownCurves()).jobs[
        "ended_s"
    ]
    assert ended_s[0] == pytest.approx(14)  # on two components until the next event, then on ten
