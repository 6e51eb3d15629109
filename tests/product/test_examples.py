"""Every command and Python example of the manual and the help runs, on small synthetic inputs."""

import re
import shlex
import shutil
from datetime import timedelta
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import typer
from product.manual import blocks
from prometheus import made_up

import slackwater
from slackwater.cli.main import COMMANDS, build_app
from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.tables.forecasts import FORECASTS
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.step import STEPS
from slackwater.warehouse.synthetic import hosts, jobs, measurements, readings

# These need the internet or start a server, or have a test of their own; here they are parsed.
PARSED_ONLY = {"download", "ui", "demo", "serve"}
QUICK = """
forecast = {candidates = ["by-hour"], total_candidates = [], folds = 1, large_tenants = 0}
evaluate = {policy = "fifo", seeds = 1, limit = 12, bounds = false}
completion = {model = "gaussian"}
share = {limit = 12}
train = {iterations = 1}
"""


def commands_in(text):
    lines = re.findall(r"(?:^|uv run |Example: )slackwater (.*)", text.replace("\\\n", " "), re.M)
    return [shlex.split(line, comments=True) for line in lines]


HELPS = {f"help-{name}": command.__doc__ for name, command in COMMANDS.all().items()}
SESSIONS = {name: commands_in(text) for name, text in (blocks("sh") | HELPS).items()}
PROGRAMS = blocks("python")


def distinct_sessions():
    """Each run of commands once, under the first name that it has."""
    found = {}
    for name, session in SESSIONS.items():
        runnable = [words for words in session if words[0] not in PARSED_ONLY]
        found.setdefault(str(runnable), pytest.param(runnable, id=name))
    return [case for case in found.values() if case.values[0]]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Stand-ins for the files that the examples name, and for a server's answers."""
    folder = tmp_path_factory.mktemp("inputs")
    usage = readings.synthetic_fleet(workloads=6, days=5).readings
    usage = usage.filter(pl.col("time").dt.minute() == 0).with_columns(tenant=pl.lit("shop"))
    usage.write_csv(folder / "usage.csv")
    usage.write_parquet(folder / "bitbrains.parquet")
    batch = jobs.generate(0, 400).filter(pl.col("ended") < readings.START + timedelta(days=5))
    batch.drop("allowed").write_parquet(folder / "kth.parquet")
    times = {name: pl.col(name).dt.strftime("%FT%T") for name in ("submitted", "started", "ended")}
    sacct = batch.with_columns(**times).select(
        JobID=pl.int_range(pl.len()),
        User="tenant",
        Submit="submitted",
        Start="started",
        End="ended",
    )
    sacct.write_csv(folder / "jobs.txt", separator="|")
    cells = measurements.generate(0).filter(pl.col("workload").str.ends_with("/small"))
    cells = cells.filter(axis="scale_out").with_columns(pl.col("workload").str.replace("/.*", ""))
    for name in ("runs.csv", "measurements.csv"):
        cells.with_columns(pl.col("setting").str.replace("standard", "small")).write_csv(
            folder / name
        )
    hosts.generate(0).write_csv(folder / "hosts.csv")
    (folder / "tenants.csv").write_text("tenant,cpu,memory\na,1,2Gi\nb,3,1Gi\n")
    (folder / "programs.toml").write_text('repeats = 1\n[workloads]\nnap = "sleep 0.01"\n')
    scrapes = made_up.scrapes(0, 4 * made_up.DAY, 1800)
    web = made_up.deployed("web", "7f9", "a", scrapes, requests=(2, 2048 * made_up.MIB))
    (folder / "answers.json").write_text(made_up.as_answer([*web, *made_up.node("n1", scrapes)]))
    return folder


def new_desk(folder):
    (folder / "slackwater-data").mkdir()
    (folder / "slackwater-data/slackwater.toml").write_text(QUICK)
    return folder


@pytest.fixture(scope="module")
def desk(inputs, tmp_path_factory):
    """A folder whose home has one trace with every kind of input, for examples that read none."""
    folder = new_desk(tmp_path_factory.mktemp("desk"))
    for name in ("usage.csv", "kth.parquet", "hosts.csv", "measurements.csv"):
        slackwater.ingest(inputs / name, home=folder / "slackwater-data", trace="demo")
    return folder


@pytest.fixture(autouse=True)
def at_desk(desk, monkeypatch):
    monkeypatch.delenv("SLACKWATER_HOME", raising=False)
    monkeypatch.chdir(desk)
    shutil.rmtree(desk / "patches", ignore_errors=True)


@pytest.mark.parametrize("session", distinct_sessions())
def test_commands_run(session, inputs, cli, tmp_path, monkeypatch):
    if any(command in ("ingest", "run") for command, *_ in session):
        monkeypatch.chdir(new_desk(tmp_path))
    for command, *arguments in session:
        shutil.copytree(inputs, ".", dirs_exist_ok=True)
        done = cli(command, *(re.sub("^http.*", "answers.json", word) for word in arguments))
        assert done.code == 0 and done.out, (command, arguments, done.err)


def test_the_other_commands_parse():
    parsers = typer.main.get_command(build_app()).commands
    for command, *arguments in chain(*SESSIONS.values()):
        if command in PARSED_ONLY:
            with parsers[command].make_context(command, arguments) as context:
                assert not context.args


def test_every_command_has_an_example_of_its_own():
    for name in COMMANDS.names():
        assert [command for command, *_ in SESSIONS[f"help-{name}"]] == [name]


@pytest.fixture(scope="module")
def context(desk):
    """The names that the text around an example introduces."""
    home = desk / "slackwater-data"
    slackwater.export(desk / "bundle", home=home)
    now = readings.START + timedelta(days=5)
    return {
        "slackwater": slackwater,
        "predictor": slackwater.Predictor.load(desk / "bundle"),
        "now": now,
        "later": now + timedelta(hours=1),
        "times_s": now.timestamp() + 300 * np.arange(12),
        "fleet": Runner(home).trace.fleet(),
        "home": home,
        "trace": "demo",
        "Runner": Runner,
        "STEP": STEPS.get("forecasts"),
        "ForecastSettings": ForecastSettings,
        "FORECASTS": FORECASTS,
    }


@pytest.mark.parametrize("name", PROGRAMS)
def test_python_runs(name, context):
    names = dict(context)
    exec(compile(PROGRAMS[name], name, "exec"), names)
    assert names.keys() - context.keys() - {"__builtins__"}, "the example made nothing"


def test_the_report_is_of_the_plan_asked_for_or_says_not(inputs, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(new_desk(tmp_path))
    cli("ingest", inputs / "usage.csv")
    asked = cli("plan", "--host", "cpu=48,memory=192Gi", "--growth", "35%", "--report")
    report = Path(asked.out.splitlines()[-1].removeprefix("Report: "))
    assert "Hosts: 48 cores" in report.read_text() and "At 35% a year" in report.read_text()
    assert "The last plan had other options" in cli("report").out
    assert "Hosts: 48 cores" not in report.read_text()
    assert "The last plan had other options" not in cli("report").out
