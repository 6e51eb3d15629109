"""From a trace in a home to the command's table and the report's page."""

import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import slackwater
from slackwater.bundle.as_of import TraceInputs
from slackwater.core.backtest.metrics.scheduling import mean_interval, ranks
from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.fleet import Fleet
from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.core.trace import TraceInfo
from slackwater.core.units import HOUR
from slackwater.pipelines.fitting import FittedBundle
from slackwater.placement.evaluation.capacity import just_enough_hosts
from slackwater.placement.evaluation.trace_experiment import TraceExperiment
from slackwater.placement.policies.policy import Policy
from slackwater.placement.replay.engine import replay

START = datetime(2024, 1, 1, tzinfo=UTC)


def jobs(count=40, gap_s=600, run_s=1200, wait_s=30, **columns):
    submitted = [START + timedelta(seconds=gap_s * number) for number in range(count)]
    frame = pl.DataFrame({"workload": [f"j{n:03}" for n in range(count)], "submitted": submitted})
    started = pl.col("submitted") + pl.duration(seconds=wait_s)
    return frame.with_columns(
        started=started, ended=started + pl.duration(seconds=run_s), **columns
    )


def readings(count=12, hours=6 * 24, **columns):
    hour, row = np.arange(hours), np.arange(count)[:, None]
    cpu = np.where((hour + 12 * (row % 2)) % 24 < 8, 3.0, 0.5)
    frame = pl.DataFrame(
        {
            "workload": np.repeat([f"s{number:02}" for number in range(count)], hours),
            "time": [START + timedelta(hours=int(h)) for h in hour] * count,
            "cpu": cpu.ravel(),
        }
    )
    return frame.with_columns(**columns)


def test_policies_whose_intervals_overlap_share_a_rank():
    low, high = np.array([5.0, 0, 1.5, 2.5, 5]), np.array([5.0, 2, 3, 4, 5])
    assert ranks(low, high).tolist() == [2, 1, 1, 1, 2]
    assert mean_interval(np.array([9.0, 10, 11])) == pytest.approx((10, 7.516, 12.484), abs=1e-3)


def test_the_command_writes_a_row_for_each_policy_and_its_bounds(cli, home_of, tmp_path):
    home, out = home_of(readings(cpu_request=4.0)), tmp_path / "out.csv"
    asked = ["--policy", "requests", "--policy", "joint", "--host", "cpu=8", "--hosts", 3]
    done = cli("evaluate", "--home", home, *asked, "--out", out)
    assert "The last 2 days are replayed" in done.out
    rows = {row["policy"]: row for row in pl.read_csv(out).to_dicts()}
    assert list(rows) == ["requests", "joint@none", "joint", "joint@perfect"]
    assert {"utilization", "overload", "wait_s", "turnaround_s", "slowdown"} < set(rows["joint"])
    assert rows["joint"]["unserved"] == 0 < rows["requests"]["unserved"]
    assert (rows["joint"]["placement_failures"], rows["requests"]["placement_failures"]) == (0, 6)
    assert (rows["joint"]["rank"], rows["joint@perfect"]["rank"]) == (1, None)
    assert "limit" in cli("evaluate", "--home", home, *asked).out


def test_recorded_waits_stand_beside_replayed_ones_and_load_lengthens_waits(home_of):
    home = home_of(jobs(), pl.DataFrame({"host": ["pool"], "cpu": [3]}))
    rows = slackwater.evaluate("fifo", home=home, load=[1, 2], seeds=1)
    assert rows["recorded_wait_s"].to_list() == [30, None]
    assert rows["wait_s"][0] == 0 < rows["wait_s"][1]
    assert rows["rank"].null_count() == 2
    assert "The first 20 of 40 jobs only train" in rows["setup"][0]
    assert "19 jobs are scored, after a warm-up of 3, of which 2" in rows["setup"][0]


def test_jobs_need_a_capacity_and_must_mostly_fit(home_of):
    home = home_of(jobs(cpu_request=pl.lit(8.0), nodes=pl.lit(2)))
    with pytest.raises(NotApplicable, match="--hosts N"):
        slackwater.evaluate("fifo", home=home, host="cpu=8")
    with pytest.raises(InputError, match=r"100% of the work fits nowhere.*needs 2 x cpu=4"):
        slackwater.evaluate("fifo", home=home, host="cpu=2", hosts=9)
    pooled = slackwater.evaluate("fifo", home=home, host="cpu=24", hosts=1, seeds=1)
    assert pooled["unplaced"].item() == 0


def test_a_few_misfits_are_left_out_and_jobs_keep_to_their_partitions(home_of):
    allowed = pl.Series(["small"] * 39 + ["gone"])
    hosts = pl.DataFrame({"host": ["a", "b"], "cpu": [1, 99], "labels": ["small", "big"]})
    rows = slackwater.evaluate("fifo", home=home_of(jobs(allowed=allowed), hosts), seeds=1)
    assert "fit nowhere: 1." in rows["setup"][0]
    assert rows["hosts_in_use"].item() == pytest.approx(1) and rows["wait_s"].item() > HOUR


MEASURED = pl.DataFrame({"workload": ["a", "b"], "axis": "platform", "setting": "x", "value": 1.0})
ODD_TRACES = {
    "one reading": [readings(1, 1)],
    "a day without requests": [readings(3, 24)],
    "idle": [readings(3, cpu=0.0)],
    "memory only": [readings(3).rename({"cpu": "memory"}).with_columns(pl.col("memory") * 2**30)],
    "daily steps": [readings(3, 12 * 24).filter(pl.col("time").dt.hour() == 0)],
    "gaps": [readings(4).sample(fraction=0.4, seed=0)],
    "one job": [jobs(1), pl.DataFrame({"host": ["a", "b"], "cpu": 1})],
    "no job ends": [jobs(5).drop("ended"), pl.DataFrame({"host": ["a"], "cpu": 1})],
    "jobs without hosts beside readings": [readings(2), jobs(3)],
    "two measurements": [MEASURED],
}


@pytest.mark.parametrize("trace", ODD_TRACES)
def test_the_survey_and_its_page_answer_on_odd_traces(trace, home_of):
    from slackwater.core.tables.evaluations import EVALUATIONS
    from slackwater.pipelines.runner import Runner
    from slackwater.pipelines.steps.evaluate import STEP
    from slackwater.reports.data import ReportData
    from slackwater.reports.pages import policies

    runner = Runner(home_of(*ODD_TRACES[trace])).configure(EvaluateSettings, seeds=2, limit=20)
    result = runner.result(STEP)
    assert result.table(EVALUATIONS)["utilization"].is_between(0, 1 + 1e-9).all()

    def table(table, step=None):
        if table not in STEP.writes:
            raise NotApplicable("only the evaluation was run")
        return result.table(table)

    def figures(step):
        raise NotApplicable("only the evaluation was run")

    data = ReportData("t", runner.trace.info, table, figures, runner.trace.fleet)
    assert policies.summarise(data).finding.startswith("In a replay of")
    assert any(getattr(block, "title", "") == "Every policy" for block in policies.build(data))


def spans(recording, name, **options):
    experiment, policy = (
        TraceExperiment(FittedBundle(recording), EvaluateSettings(**options)),
        Policy.parse(name),
    )
    scenario = experiment.scenario()
    predictions = experiment.predictions(scenario, policy.uses, policy.prediction_source)
    return replay(scenario, policy, predictions).spans.sort("job").select("job", "host", "start_s")


@pytest.mark.parametrize("name", ["joint", "windows", "n-sigma", "resource-central", "oracle"])
def test_changing_the_replayed_readings_changes_only_the_oracles_placement(name):
    random = np.random.default_rng(0)
    cpu = random.gamma(1, 1, (20, 6 * 24))
    other = np.hstack([cpu[:, :96], random.gamma(1, 3, (20, 48))])
    fleets = [Fleet.of({"cpu": values}, step_s=HOUR) for values in (cpu, other)]
    first, second = (spans(TraceInputs(fleet=fleet), name, host="cpu=8") for fleet in fleets)
    assert first.equals(second) == (name != "oracle")


def test_counting_hosts_for_many_services_takes_little_time():
    past = Fleet.of({"cpu": np.ones((64_000, 2))})
    services = pl.DataFrame({"workload": past.names.tolist(), "carried_over": True, "memory": 0.0})
    began = time.process_time()
    hosts, _ = just_enough_hosts(past, services, EvaluateSettings(), TraceInfo())
    assert len(hosts) == 1000 and time.process_time() - began < 5


def test_the_predictor_learns_from_the_past_alone():
    run_s = pl.Series(np.tile([600, 40_000], 150))
    table = jobs(300, run_s=run_s, tenant=run_s.cast(pl.String), time_limit_s=pl.lit(90_000.0))
    recording = TraceInputs(WORKLOADS.conform(table))
    late = pl.int_range(pl.len()) >= 150
    altered = table.with_columns(ended=pl.when(late).then("started").otherwise("ended"))

    def first_answers(recording):
        experiment = TraceExperiment(
            FittedBundle(recording), EvaluateSettings(host="cpu=64", hosts=1)
        )
        scenario = experiment.scenario()
        predictions, answers = experiment.predictions(scenario, frozenset({"run_time"}), "ours"), {}
        for job in scenario.arrivals():
            predictions.submitted(job)
            answers[job.workload] = predictions.run_time(job).q50
        return answers["j150"], answers["j151"]

    short, long = first_answers(recording)
    assert short < HOUR < long < 90_000
    assert first_answers(replace(recording, workloads=WORKLOADS.conform(altered))) == (short, long)
