"""/metrics, and the rules and dashboard that read it."""

import json
import re
import shutil
import subprocess
from datetime import UTC, datetime

import polars as pl
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families
from servers.programs import require
from service.made_up import DAY, END_S, life_of

import slackwater
from slackwater.serving.table_metrics import gauges

NIGHTLY = {"tenant": "root", "name": "nightly", "category": "main", "cpu_request": 1, "nodes": 1}
NIGHTLY |= {"time_limit_s": DAY}


def samples(families):
    return {
        (s.name.removeprefix("slackwater_"), *(v for _, v in sorted(s.labels.items()))): s.value
        for family in families
        for s in family.samples
    }


def scrape(http):
    return samples(text_string_to_metric_families(http.get("/metrics").text))


def promtool(*arguments, **options):
    require("promtool")
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_accuracy_scores_what_was_predicted_at_submission(jobs, serve):
    http = serve(jobs / "bundle")
    usual = life_of("usual", END_S - 2 * DAY + 100, 5000, **NIGHTLY)
    long = life_of("long", END_S - 2 * DAY + 6000, 90_000, **NIGHTLY)
    cancelled = life_of("cancelled", END_S - 100, 5, **NIGHTLY)[::2]
    http.post("/v1/events", json=[*usual, *long, *cancelled]).raise_for_status()
    found = scrape(http)
    names = ("scored", "bucket_right", "within_q90")
    assert [found[f"predictions_{name}_total", "lifetime"] for name in names] == [2, 1, 1]
    assert found["predictions_scored_total", "wait"] == 2
    assert found["events_total", "ended"] == 3
    assert 2 * DAY - 7200 < found["bundle_age_seconds",] < 2 * DAY + 7200


def test_forecasts_and_advice_are_shown_in_a_bounded_number_of_series(pods, serve):
    http = serve(pods, max_series=3)
    for number in range(20):
        http.get(f"/nowhere/{number}")
    found = scrape(http)
    assert found["fleet_forecast", "50", "cpu"] == pytest.approx(4 * 3 + 8 * 0.05, rel=0.05)
    assert found["fleet_request", "cpu", "current"] == 16 * 0.5
    assert sum(key[0] == "workload_forecast" for key in found) == 3 * 2
    assert sum(key[0] == "workload_advised_request" for key in found) == 3
    assert found["requests_total", "404", "other"] == 20
    promtool("check", "metrics", input=http.get("/metrics").text)


def test_only_this_hours_forecast_of_the_largest_is_shown():
    hours = [datetime(2025, 1, 6, hour, tzinfo=UTC) for hour in (8, 9)]
    rows = {"workload": ['a"\n', 'a"\n', "b", "b"], "time": hours * 2, "q95": [9.0, 2, 3, 4]}
    tables = {"forecasts": pl.DataFrame(rows).with_columns(resource=pl.lit("cpu"), q50=1.0)}
    assert samples(gauges(tables, hours[1], 1)) == {
        ("workload_forecast", "50", "cpu", 'a"\n'): 1,
        ("workload_forecast", "95", "cpu", 'a"\n'): 2,
    }
    assert samples(gauges(tables, hours[1].replace(hour=10), 1)) == {}


def test_the_rules_fire_and_the_dashboards_queries_are_valid(tmp_path, cli):
    assert cli("serve", "--write-config", tmp_path).code == 0
    panels = json.loads((tmp_path / "dashboard.json").read_text())["panels"]
    queries = [{"record": f"q{p['id']}", "expr": p["targets"][0]["expr"]} for p in panels]
    (tmp_path / "panels.yml").write_text(yaml.dump({"groups": [{"name": "a", "rules": queries}]}))
    promtool("check", "rules", "alerts.yml", "panels.yml", cwd=tmp_path)

    series = {
        'slackwater_predictions_scored_total{target="wait"}': "0+10x120",
        'slackwater_predictions_within_q90_total{target="wait"}': "0+5x120",
        'slackwater_predictions_scored_total{target="lifetime"}': "0+10x120",
        'slackwater_predictions_within_q90_total{target="lifetime"}': "0+9x120",
        "slackwater_bundle_age_seconds": "700000+60x120",
    }
    firing = 'ALERTS{{alertname="Slackwater{}", alertstate="firing", severity="warning"{}}}'
    expected = [
        firing.format("PredictionsTooLow", ', target="wait"'),
        firing.format("BundleOld", ""),
    ]
    check = {"expr": "ALERTS", "eval_time": "2h"}
    check["exp_samples"] = [{"labels": labels, "value": 1} for labels in expected]
    test = {"input_series": [{"series": s, "values": v} for s, v in series.items()]}
    test |= {"interval": "1m", "promql_expr_test": [check]}
    (tmp_path / "test.yml").write_text(yaml.dump({"rule_files": ["alerts.yml"], "tests": [test]}))
    promtool("test", "rules", "test.yml", cwd=tmp_path)


def test_a_homes_runway_is_shown_and_rules_name_only_real_metrics(
    exported_pods, serve, tmp_path, cli
):
    home = shutil.copytree(exported_pods / "home", tmp_path / "home")
    http = serve(home=home)
    assert "runway" not in http.get("/metrics").text
    made = slackwater.runway("3mo", own=1, host="cpu=4,memory=any", home=home)
    found = scrape(http)
    months = [found["runway_hosts", "median", month] for month in "123"]
    assert months == made.months["hosts"].to_list() and min(months) >= 4
    assert found["runway_hosts_owned",] == 1
    assert found["runway_runs_out_timestamp_seconds",] == made.summary["runs_out"].timestamp()

    cli("serve", "--write-config", tmp_path)
    text = (tmp_path / "alerts.yml").read_text() + (tmp_path / "dashboard.json").read_text()
    shown = set(re.findall(r"slackwater_(\w+)", http.get("/metrics").text))
    missing = set(re.findall(r"slackwater_(\w+)", text)) - shown
    # These need a cluster, and are looked for in its tests.
    assert missing == {
        "extender_active",
        "extender_bindings_total",
        "slurm_last_poll_timestamp_seconds",
    }


def test_a_sites_own_file_is_not_overwritten(tmp_path, cli):
    (tmp_path / "job_submit.lua").write_text("-- ours")
    assert "differs" in cli("serve", "--write-config", tmp_path).err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["-- ours"]
