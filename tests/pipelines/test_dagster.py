import socket
import subprocess
import sys

import dagster as dg
import polars as pl
import pytest

import slackwater
from slackwater.core.errors import HomeError
from slackwater.core.tables.inputs import SOURCES, WORKLOADS
from slackwater.pipelines.definitions import defs, everything
from slackwater.pipelines.orchestration.dead_runs import note_process
from slackwater.pipelines.orchestration.instance import materialize, open_instance, ui_command
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.step import STEPS
from slackwater.warehouse.home import Home
from slackwater.warehouse.trace import Trace


@pytest.fixture(scope="module")
def job():
    return defs.resolve_job_def(everything.name)


def launch(job, home, source="", **settings):
    config = {
        "resources": {"slackwater": {"config": {"home": str(home), **settings}}},
        "ops": {"slackwater_ingest": {"config": {"source": str(source)}}},
    }
    instance = dg.DagsterInstance.ephemeral()
    instance.add_dynamic_partitions("slackwater_traces", ["t"])
    return job.execute_in_process(
        config, instance=instance, partition_key="t", raise_on_error=False
    )


def materialized(run):
    events = run.get_asset_materialization_events()
    found = [event.step_materialization_data.materialization for event in events]
    return {m.asset_key.path[-1]: {k: v.value for k, v in m.metadata.items()} for m in found}


def test_every_step_is_a_described_asset():
    specs = {spec.key.path[-1]: spec for spec in defs.resolve_all_asset_specs()}
    for step in STEPS.all().values():
        assert specs[step.name].description
        assert ("dagster/column_schema" in specs[step.name].metadata) == bool(step.writes)


def test_a_source_from_the_launchpad_reaches_the_report_and_the_rest_is_skipped(job, tmp_path):
    (tmp_path / "hosts.csv").write_text("host,cpu\nh,4\n")
    run = launch(job, tmp_path / "home", tmp_path / "hosts.csv")
    assets = materialized(run)
    assert run.success and all(check.passed for check in run.get_asset_check_evaluations())
    assert assets["hosts"]["dagster/row_count"] == 1
    assert "no readings" in assets["profiles"]["skipped"]
    assert assets["report"]["path"] == str(tmp_path / "home/reports/t/index.html")


@pytest.mark.parametrize(
    ("table", "damage", "check"),
    [
        (SOURCES, lambda rows: rows.with_columns(pl.col("rows_read") + 1), "rows_accounted_for"),
        (WORKLOADS, lambda rows: pl.concat([rows, rows]), "no_duplicate_keys"),
    ],
)
def test_checks_can_fail_and_stop_the_run(job, read, table, damage, check):
    home = read("workload,time,cpu\na,2024-01-01,1\n").home
    trace = Trace.open(Home(home))
    with trace.home.draft() as draft, trace.home.commit(draft) as manifest:
        damaged = draft.write_table(table.name, damage(trace.table(table)))
        manifest.traces["t"].tables[table.name] = [damaged]
    run = launch(job, home)
    assert [c.check_name for c in run.get_asset_check_evaluations() if not c.passed] == [check]
    assert not run.success and "report" not in materialized(run)
    with pytest.raises(HomeError, match=check):
        materialize(Home(home), "t")


def test_dagster_is_told_the_code_and_the_fingerprint_of_each_result(job, read):
    home = read("host,cpu\nh,4\n").home
    events = launch(job, home).get_asset_materialization_events()
    tags = {e.asset_key.path[-1]: e.step_materialization_data.materialization.tags for e in events}
    step = STEPS.get("profiles")
    assert tags["profiles"]["dagster/data_version"] == Runner(home).result_id(step)
    assert tags["profiles"]["dagster/code_version"] == step.code_version


@pytest.mark.parametrize("edited", [None, "", "telemetry:\n  enabled: true\n"])
def test_the_instance_has_the_traces_and_no_telemetry(read, edited):
    home = Home(read("host,cpu\nh,4\n").home)
    if edited is not None:
        home.dagster_path.mkdir()
        (home.dagster_path / "dagster.yaml").write_text(edited)
    with open_instance(home) as instance:
        assert instance.get_dynamic_partitions("slackwater_traces") == ["t"]
        assert not instance.telemetry_enabled


@pytest.mark.parametrize("name", ["h[x]", "a b?%41#"])
def test_dagster_keeps_to_a_home_of_any_name_and_forgets_a_removed_trace(
    tmp_path, monkeypatch, name
):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("DAGSTER_HOME", raising=False)
    home = tmp_path / name
    slackwater.run(pl.DataFrame({"host": ["h"], "cpu": [4]}), home=home)
    assert list(tmp_path.iterdir()) == [home]
    with dg.DagsterInstance.from_config(ui_command(Home(home), 0)[1]["DAGSTER_HOME"]) as instance:
        assert not instance.telemetry_enabled and instance.get_runs_count() == 1
        slackwater.remove_trace("frame", home=home)
        assert instance.get_runs_count() == 0 and not instance.all_asset_keys()
        assert instance.get_dynamic_partitions("slackwater_traces") == []


def test_the_definitions_merge_into_another_project():
    @dg.asset
    def report():
        return None

    dg.Definitions.validate_loadable(dg.Definitions.merge(defs, dg.Definitions(assets=[report])))


def test_a_trace_keeps_the_launchpads_settings_and_shows_what_was_reused(job, tmp_path):
    (tmp_path / "hosts.csv").write_text("host,cpu\nh,4\n")
    home = tmp_path / "home"
    first = materialized(launch(job, home, tmp_path / "hosts.csv", plan={"risk": "2%"}))
    again = materialized(launch(job, home))
    assert slackwater.trace_settings(home=home) == {"plan": {"risk": "2%"}}
    assert again["plan"]["result_id"] == first["plan"]["result_id"]
    assert (first["plan"]["work"], again["plan"]["work"]) == ("computed", "reused")


def test_runs_whose_process_is_gone_are_failed_when_the_ui_starts(job, read):
    home = Home(read("host,cpu\nh,4\n").home)
    with open_instance(home) as instance:
        started = dg.DagsterRunStatus.STARTED
        runs = [instance.add_run(dg.DagsterRun(job.name, status=started)).run_id for _ in "ab"]
        note_process(instance, runs[0])
        code = "import sys, dagster as dg; from slackwater.pipelines.orchestration import dead_runs"
        code += "; dead_runs.note_process(dg.DagsterInstance.from_config(sys.argv[1]), sys.argv[2])"
        subprocess.run([sys.executable, "-c", code, home.dagster_path, runs[1]], check=True)
        ui_command(home, 3000)
        assert [instance.get_run_by_id(run).status.name for run in runs] == ["STARTED", "FAILURE"]


def test_the_ui_refuses_a_port_in_use(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("ui", "--port", taken.getsockname()[1], "--home", tmp_path)
    assert done.code == 2 and "give --port" in done.err
