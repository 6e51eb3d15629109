"""Measurements of which higher is better."""

import numpy as np
import polars as pl
import pytest

import slackwater
from slackwater.bundle.as_of import TraceInputs
from slackwater.core.errors import InputError
from slackwater.core.rates import names_a_rate
from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.tables.inputs import MEASUREMENTS, WORKLOADS
from slackwater.pipelines.fitting import FittedBundle
from slackwater.placement.evaluation.trace_experiment import TraceExperiment
from slackwater.predictors.completion.anti_affinity import pairs_to_keep_apart
from slackwater.predictors.completion.performance import PerformanceModel

NODES = (1, 2, 4, 8)


def table(rows):
    return pl.DataFrame(rows, MEASUREMENTS.schema, orient="row")


def linear(unit="tx/s"):
    """The workload wN does N times 30 on each node."""
    return table(
        (f"w{n}", "scale_out", str(k), 30.0 * n * k, unit) for n in range(1, 9) for k in NODES
    )


def beside(**rates):
    """w1's rate beside others."""
    return table(("w1", "interference", name, float(r), "tx/s") for name, r in rates.items())


@pytest.mark.parametrize(
    "unit",
    ["req/s", "MB / sec", "tokens_per_second", "jobs/h", "QPS", "IOPS", "GFLOP/s", "img/s/gpu"],
)
def test_rates_are_known_by_their_unit(unit):
    assert names_a_rate(unit)


@pytest.mark.parametrize(
    "unit", [None, "s", "ms", "s_per_step", "ms/req", "s/sample", "slowdown", "$/h", "steps", "ps"]
)
def test_other_units_are_not(unit):
    assert not names_a_rate(unit)


@pytest.mark.parametrize(
    ("target", "nodes", "meets"), [(30, 1, True), ("100 tx/s", 4, True), (241, 8, False)]
)
def test_a_target_is_the_lowest_rate_allowed(target, nodes, meets):
    best = slackwater.allocate("w1", target, matrix=linear()).row(0, named=True)
    assert (best["nodes"], best["meets"], best["cost"]) == (nodes, meets, nodes)
    assert best["value"] == best["bound"] == pytest.approx(30 * nodes)


def test_a_newcomers_probes_are_rates():
    best = slackwater.allocate("new", 170, matrix=linear(), probes={"1": 50}).row(0, named=True)
    assert (best["nodes"], best["value"]) == (4, pytest.approx(200, rel=0.01))
    assert 170 <= best["bound"] <= 201


def test_each_workload_keeps_its_own_direction():
    times = table(("batch", "scale_out", str(k), 800.0 / k, "s") for k in NODES)
    both = pl.concat([linear(), times])
    assert slackwater.allocate("w2", 100, matrix=both)["nodes"].item() == 2
    assert slackwater.allocate("batch", "4m", matrix=both, service=True)["nodes"].item() == 4
    with pytest.raises(InputError, match="'batch' have no unit"):
        slackwater.complete(pl.concat([linear(), times.with_columns(unit=None)]))


def test_completions_are_rates_and_zero_cannot_run():
    extra = [("1", 40.0), ("1", 58.0), ("8", 0.0)]
    rows = pl.concat([linear(), table(("x", "scale_out", k, v, "tx/s") for k, v in extra)])
    cells = {c["setting"]: c for c in slackwater.complete(rows).filter(workload="x").to_dicts()}
    assert [cells["1"][name] for name in ("low", "value", "high")] == [40, 49, 58]
    assert (cells["8"]["value"], cells["8"]["cannot_run"]) == (0, 1)
    assert cells["2"]["low"] <= cells["2"]["value"] == pytest.approx(98, rel=0.01)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("workload (tx/s),1,2\nw,30,60\n", None),
        ("workload (tx/s),1.0,2 nodes\nw,30,60\n", None),
        ("workload,1,2\nw,30,60\n", "value=:tx/s"),
        ("workload,setting,value [tx/s]\nw,1,30\nw,2,60\n", None),
        ("workload,setting,throughput\nw,1,30\nw,2,60\n", "value=throughput"),
    ],
)
def test_the_unit_may_be_in_a_heading_or_an_option(cli, tmp_path, text, columns):
    (path := tmp_path / "scale_out.csv").write_text(text)
    options = ["--columns", columns] if columns else []
    done = cli("allocate", "w", "--matrix", path, "--target", "50", *options)
    assert done.out.startswith("Use 2 x node, expected to reach 60 ")


def test_interference_in_rates_is_a_slowdown_from_the_rate_alone():
    rates = beside(alone=100, w1=100, w2=40, w3=95)
    others = table((n, "interference", "w1", 1.0, "slowdown") for n in ("w2", "w3"))
    rows = pl.concat([linear(), rates, others])
    assert pairs_to_keep_apart(rows, ["w1", "w2"], 1.2).tolist() == [[0, 1]]
    assert pairs_to_keep_apart(rows, ["w1", "w3"], 1.2).tolist() == []
    best = slackwater.allocate("w1", 50, matrix=rows, beside=["w2"]).row(0, named=True)
    assert (best["nodes"], best["value"]) == (8, pytest.approx(240 * 0.4))
    cell = slackwater.complete(rows).filter(axis="interference", workload="w1", setting="w2")
    assert cell.select("value", "unit").row(0) == (40, "tx/s")
    with pytest.raises(InputError, match="setting `alone`"):
        slackwater.complete(beside(w2=40))


def test_a_traces_allocations_bundle_and_report(home_of, tmp_path):
    home = home_of(linear())
    (home / "slackwater.toml").write_text("[allocate]\ntargets = { w1 = 100 }\n")
    assert "Slowdown from the row" in slackwater.report(home=home).read_text()
    query = "SELECT nodes, target FROM allocations WHERE workload IN ('w1', 'w2') ORDER BY workload"
    assert slackwater.sql(query, home=home).rows() == [(4, 100), (4, pytest.approx(160))]
    slackwater.export(tmp_path / "bundle", home=home)
    predictor = slackwater.Predictor.load(tmp_path / "bundle")
    model = PerformanceModel.from_arrays(predictor.part("matrices"))
    assert model.row("scale_out", "new", {"2": 10}).value == pytest.approx(
        np.multiply(NODES, 5), 0.01
    )
    assert model.options("w1").allocate(target=100).choices[0].nodes == 4


def test_a_replay_takes_a_jobs_target_as_a_rate():
    start = pl.Series(np.arange(40) * 3_600_000_000).cast(pl.Datetime("us", "UTC"))
    jobs = pl.DataFrame({"workload": map(str, range(40)), "submitted": start, "started": start})
    jobs = jobs.with_columns(
        ended=pl.col("started") + pl.duration(minutes=9), name=pl.lit("w1"), target=100.0
    )
    recording = TraceInputs(WORKLOADS.conform(jobs), measurements=linear())
    experiment = TraceExperiment(FittedBundle(recording), EvaluateSettings(host=["cpu=8"], hosts=8))
    times = experiment.matrices["scale_out"].measured("w1")
    assert times["4"] < experiment.scenario().jobs["target"].max() < times["2"]
