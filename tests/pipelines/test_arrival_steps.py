import polars as pl
import pytest
from arrival_cases import synthetic, table

import slackwater
from slackwater.core.tables.scores import SCORES
from slackwater.core.units import HOUR
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.steps import arrival_models, arrival_scores
from slackwater.reports.data import ReportData
from slackwater.reports.page import Chart, Grid
from slackwater.reports.pages.arrivals import PAGE
from slackwater.warehouse.synthetic.readings import synthetic_fleet


def test_from_a_job_table_to_a_bundle_views_and_a_page(cli, home_of, tmp_path):
    home = home_of(synthetic(600).drop("cpu_mean", "cpu_p95", "deployment"))
    done = cli("export", "--home", home, "--out", tmp_path / "b", "--threshold", "100%")
    assert done.code == 0 and "lifetime, wait, workload_class" in done.out
    predictor = slackwater.Predictor.load(tmp_path / "b")
    assert "The predicted wait is off by" in done.out
    assert predictor.about["trace"] == "t"
    assert not predictor.predict(submitted=synthetic()["submitted"].max()).lifetime.reliable
    assert slackwater.Predictor.load(home / "bundles" / "t").targets == predictor.targets

    runner = Runner(home, settings={"arrivals": {"threshold": "100%"}})
    scored, models = runner.result(arrival_scores.STEP), runner.result(arrival_models.STEP)
    right = "avg((bucket = actual_bucket)::int)"
    query = f"select {right} from arrival_predictions where target = 'lifetime'"
    accuracy = scored.table(SCORES).filter(target="lifetime", model="learned", slice="all")[
        "value"
    ][0]
    assert slackwater.sql(query, home=home).item() == pytest.approx(accuracy)

    data = ReportData(
        "t", runner.trace.info, lambda t, *_: scored.table(t), lambda _: models.metadata, None
    )
    assert f"{accuracy:.1%}" in PAGE.summarise(data).finding
    assert PAGE.summarise(data).finding.startswith(done.out.splitlines()[1])
    shown = {block.title: block for block in PAGE.build(data) if isinstance(block, Grid | Chart)}
    assert len(shown["Lifetime: against the rules"].frame) == 5
    assert {"Workload class: calibration", "Suggested time limits", "Remaining lifetime"} <= set(
        shown
    )


def test_a_short_log_exports_the_rule_and_says_so(cli, home_of, tmp_path):
    home = home_of(table([1e9, 1e9 + HOUR], 60))
    assert "repeats the last similar" in cli("export", "--home", home, "--out", tmp_path / "b").out
    assert "too few" in Runner(home).result(arrival_scores.STEP).skipped


def test_a_trace_with_nothing_to_export_is_refused(cli, home_of, tmp_path):
    home = home_of(pl.DataFrame({"host": ["h"], "cpu": [4.0]}))
    done = cli("export", "--home", home, "--out", tmp_path / "b")
    assert done.code == 2 and "nothing to export" in done.err
    assert not (tmp_path / "b").exists()


def test_readings_give_labels_and_the_other_predictors(home_of, tmp_path):
    readings = synthetic_fleet(0, 6, 5).readings
    settings = {"forecast": {"candidates": ["by-hour"], "total_candidates": []}}
    bundle = slackwater.export(tmp_path / "b", home=home_of(readings), settings=settings)
    predictor = slackwater.Predictor.load(bundle)
    assert {"cpu_mean", "cpu_p95", "workload_class"} <= set(predictor.targets)
    assert {"shapes", "forecasts", "scenarios"} <= set(predictor.parts)
    assert set(predictor.part("shapes")["workload"]) <= set(readings["workload"])
    scenarios = predictor.part("scenarios")
    assert scenarios["cpu"].shape == (len(scenarios["workloads"]), len(scenarios["weights"]))
