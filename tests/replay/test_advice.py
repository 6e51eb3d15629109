"""The record as a row, advice by paired stretches, what-ifs, and surveys of large clusters."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import slackwater
from slackwater.bundle.as_of import TraceInputs
from slackwater.core.backtest.selection import paired_ratio
from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.settings.evaluate import Added, EvaluateSettings
from slackwater.core.tables.inputs import HOSTS, WORKLOADS
from slackwater.core.units import DAY
from slackwater.pipelines.fitting import FittedBundle
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.steps.evaluate import STEP
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.evaluation.capacity import with_added
from slackwater.placement.evaluation.default_suite import offered_load
from slackwater.placement.evaluation.run import evaluate
from slackwater.placement.evaluation.stretches import with_stretches
from slackwater.placement.evaluation.trace_experiment import TraceExperiment
from slackwater.placement.replay.engine import replay
from slackwater.placement.replay.simulation_input import SimulationInput
from slackwater.reports.data import ReportData
from slackwater.reports.pages import policies
from slackwater.reports.text.verdict import Verdict

POOL = pl.DataFrame({"host": ["pool"], "cpu": [16]})
QUICK = {"seeds": 1, "train": 0, "bounds": False}


@cache
def log(policy, days=16, seed=0, outage_s=0):
    """What a scheduler that ran this policy would have recorded."""
    random, count = np.random.default_rng(seed), 60 * days
    run_s = random.choice([60, 600, 9000], count)
    jobs = {
        "submitted_s": np.sort(random.integers(0, days * DAY, count)),
        "run_s": run_s,
        "time_limit_s": run_s,
        "cpu": random.choice([1, 2, 4, 12], count),
    }
    done = replay(SimulationInput.of(jobs, Hosts.of([16])), policy).jobs
    return done.select(
        "workload",
        "time_limit_s",
        cpu_request="cpu",
        submitted=pl.from_epoch(pl.col("submitted_s").cast(int) + 10**9),
        started=pl.from_epoch(pl.col("started_s").cast(int) + 10**9 + outage_s),
        ended=pl.from_epoch(pl.col("ended_s").cast(int) + 10**9 + outage_s),
    )


def verdict(jobs, policy, listed=POOL, **options):
    bundle = FittedBundle(TraceInputs(WORKLOADS.conform(jobs), hosts=HOSTS.conform(listed)))
    (done,) = evaluate(bundle, EvaluateSettings(policy=policy, **QUICK | options)).comparisons
    return Verdict(pl.concat([done.summary, done.baselines]))


def advised(found):
    return found.rows.filter("advised")["policy"].to_list()


def test_a_paired_ratio_sees_a_steady_gain_through_any_difference_between_folds():
    hard = np.array([1.0, 10, 100, 1000])
    assert paired_ratio(hard / 2, hard) == pytest.approx((0.5, 0.5, 0.5))
    # The logs are -1, -1, 1 and 1, so the interval is 3.182 x 1.155 / 2 either way.
    wide = paired_ratio(np.exp([-1, -1, 1, 1]), np.ones(4))
    assert np.log(wide) == pytest.approx([0, -1.837, 1.837], abs=1e-3)


def test_the_command_shows_the_record_and_advises_lines_for_slurm(cli, home_of):
    home = home_of(log("fifo"), POOL)
    done = cli("evaluate", "--home", home, "--policy", "slurm", "--policy", "fifo", "--train", 0)
    said = " ".join(done.out.split())
    assert "\nas recorded " in done.out and "off by a factor of 1.0" in said
    assert "slurm beat both the record and fifo, the policy closest to the record" in said
    assert "\nSchedulerType=sched/backfill\n" in done.out
    rows = slackwater.evaluate(["slurm", "fifo"], home=home, baselines=True, **QUICK)
    assert rows["policy"].to_list() == ["slurm", "fifo", "as recorded"]
    assert rows["wait_s"][1] == pytest.approx(rows["wait_s"][2])
    assert (
        slackwater.sql(
            "SELECT count(DISTINCT (policy, stretch)) FROM evaluation_stretches", home=home
        ).item()
        == 3 * 12
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_best_of_the_policies_is_not_advised_if_it_is_no_better_than_the_record(seed):
    found = verdict(log("sjbf", seed=seed), ["fifo", "easy"])
    assert found.rows.filter(rank=1)["policy"].to_list() == ["easy"]
    assert advised(found) == [] and "no change is advised" in found.finding()
    assert not found.slurm_conf()


def test_beating_a_record_that_the_replay_cannot_explain_is_not_enough():
    found = verdict(log("easy", outage_s=30_000), ["easy", "slurm"])
    assert (found.rows["vs_recorded_high"].drop_nulls() < 1).all()
    assert advised(found) == [] and "That is far" in found.nearness()


def test_a_short_trace_is_too_few_replays_to_tell_however_many_seeds():
    found = verdict(log("fifo", days=3), ["fifo", "easy"], seeds=8)
    assert advised(found) == [] and "Too few replays to tell" in found.finding()


def test_without_recorded_waits_the_first_policy_is_the_one_to_beat():
    run = pl.col("ended") - pl.col("started")
    jobs = log("fifo").with_columns(started="submitted", ended=pl.col("submitted") + run)
    found = verdict(jobs, ["fifo", "easy"])
    assert found.recorded is None and advised(found) == ["easy"]
    assert "PriorityType=priority/basic" in found.slurm_conf()
    assert advised(verdict(jobs, ["easy", "fifo"])) == []


def test_the_sites_slurm_conf_is_the_baseline_and_editing_it_is_noticed(home_of, tmp_path):
    home, conf = home_of(log("fifo"), POOL), tmp_path / "slurm.conf"
    conf.write_text("SchedulerType=sched/builtin\nPreemptType=preempt/qos\n")
    asked = {"policy": "slurm:SchedulerType=sched/backfill", "slurm_conf": conf, **QUICK}
    site, changed = slackwater.evaluate(home=home, **asked).to_dicts()
    assert (site["policy"], site["recorded_gap"]) == ("slurm", pytest.approx(1))
    assert changed["advised"] and changed["slurm_conf"] == "SchedulerType=sched/backfill"
    assert "does not follow PreemptType" in site["setup"]
    conf.write_text("SchedulerType=sched/backfill\n")
    assert not slackwater.evaluate(home=home, **asked)["advised"].any()
    with pytest.raises(InputError, match=r"no slurm\.conf here"):
        slackwater.evaluate(home=home, **asked | {"slurm_conf": tmp_path})


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"add_hosts": "25%"}, "on 20 cores in place of 16"),
        ({"host": "cpu=20", "hosts": 1}, "on 20 cores in place of 16"),
        ({"load": 0.6}, "at 0.6 times the load"),
        ({"load": (1, 0.6)}, "at 0.6 times the load"),
    ],
)
def test_a_what_if_is_held_against_the_same_replay_and_not_the_record(change, said):
    jobs = log("easy", outage_s=3000)
    plain = verdict(jobs, "easy").rows.row(0, named=True)
    found = verdict(jobs, "easy", **change)
    assert said in found.finding() and "in the same replay without the change" in found.finding()
    (changed,) = found.rows.drop_nulls("vs_unchanged").to_dicts()
    assert changed["vs_unchanged_high"] < 1 and changed["vs_recorded"] is None
    assert plain["wait_s"] in found.rows["wait_s"] and found.recorded


def test_hosts_are_added_in_the_mix_of_those_that_they_join():
    hosts = Hosts.of([8, 64] * 10, labels=["cpu", "gpu"] * 10)
    cores = [with_added(hosts, Added.parse(t)).cores for t in ("20%", "-20%", "gpu=3", "cpu=50%")]
    assert cores == [864, 576, 912, 760]
    for text, cause in {
        "x=1": "no host has",
        "-20": "leave 1",
        "1%": "must change",
        "lots": "like 20%",
    }.items():
        with pytest.raises(InputError, match=cause):
            with_added(hosts, Added.parse(text))


def test_a_survey_of_a_large_cluster_runs_on_a_model_that_is_as_busy():
    hosts = pl.DataFrame({"host": map(str, range(16 * 512)), "cpu": 1.0})
    jobs = log("fifo", days=8).with_columns(
        pl.col("cpu_request") * 512, nodes=pl.col("cpu_request") * 512
    )
    bundle = FittedBundle(TraceInputs(WORKLOADS.conform(jobs), hosts=HOSTS.conform(hosts)))
    experiment = TraceExperiment(bundle, EvaluateSettings(train=0), "jobs")
    busy = offered_load(experiment.scenario())
    assert experiment.shrink() == 32
    assert offered_load(experiment.scenario()) == pytest.approx(busy)
    waits = verdict(jobs, (), hosts).rows.filter(pl.col("policy").is_in(["fifo", "as recorded"]))
    assert waits["wait_s"][0] == pytest.approx(waits["wait_s"][1])


def test_without_hosts_the_error_names_the_most_that_jobs_held():
    with pytest.raises(NotApplicable, match="--host cpu=16 --hosts 1"):
        verdict(log("fifo"), "fifo", POOL.clear())


def test_stretches_are_a_day_long_at_least_and_a_stray_job_does_not_spoil_them():
    def counts(times_s, wait_s=0):
        jobs = pl.DataFrame({"submitted_s": times_s, "scored": True})
        return with_stretches(jobs, wait_s)["stretch"].unique_counts().to_list()

    hourly = np.arange(24 * 6 + 1) * 3600.0
    assert counts(hourly) == counts(np.r_[hourly[:-1], 999 * DAY]) == [24] * 5 + [25]
    assert counts(hourly, wait_s=2.5 * DAY) == [60, 85]
    assert counts(np.zeros(500)) == [500]


def test_the_report_gives_each_partitions_waits_beside_the_record(home_of):
    own = [log("fifo", 8, seed).with_columns(allowed=pl.lit(p)) for seed, p in enumerate("ab")]
    jobs = pl.concat(own).with_columns(workload=pl.format("{}{}", "allowed", "workload"))
    home = home_of(jobs, pl.DataFrame({"host": ["x", "y"], "cpu": 16, "labels": ["a", "b"]}))
    runner = Runner(home).configure(EvaluateSettings, policy=["fifo", "slurm"], **QUICK)
    result = runner.result(STEP)

    def table(table, step=None):
        if table not in STEP.writes:
            raise NotApplicable("only the evaluation was run")
        return result.table(table)

    data = ReportData("t", runner.trace.info, table, lambda step: table(None), runner.trace.fleet)
    grids = {block.title: block.frame for block in policies.build(data) if hasattr(block, "frame")}
    assert grids["Every policy"]["Policy"].to_list() == ["as recorded", "fifo", "slurm"]
    waits = grids["Every queue"].pivot("Policy", index="Queue", values="Wait")
    assert waits["fifo"].to_list() == pytest.approx(waits["as recorded"].to_list())
    assert waits["Queue"].to_list() == ["a", "b"] and (waits["slurm"] < waits["fifo"]).all()
    assert "PriorityType=" in policies.summarise(data).blocks[-1].text


def test_a_record_that_overfills_the_hosts_is_pointed_out(home_of):
    rows = slackwater.evaluate(
        "easy", home=home_of(log("fifo", 3), POOL.with_columns(cpu=12)), **QUICK
    )
    assert "held up to 1.33 times these hosts' CPU" in rows["setup"][0]
