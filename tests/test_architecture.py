"""The examples of docs/architecture.md work as plug-ins, and the paths in the docs are real."""

import importlib
import re
import runpy
import sys
import tomllib
from pathlib import Path

import polars as pl
import pytest

import slackwater

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/architecture.md").read_text()
FOLDERS = dict(re.findall(r"^\| `(\w+)/` \| (.*) \|$", PAGE, re.MULTILINE))


@pytest.fixture
def add_example(tmp_path, monkeypatch):
    """Puts the file under a heading into the package that the page names, for one test."""
    added = []

    def add(heading):
        pattern = rf"### {heading}\n\n`([\w/]+)/(\w+)\.py`.*?```python\n(.*?)```"
        folder, name, code = re.search(pattern, PAGE, re.DOTALL).groups()
        (tmp_path / "plug-in").mkdir()
        (tmp_path / "plug-in" / f"{name}.py").write_text(code)
        package = importlib.import_module(f"slackwater.{folder.replace('/', '.')}")
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path / "plug-in")])
        added.append(f"{package.__name__}.{name}")

    yield add
    for module in added:
        sys.modules.pop(module, None)


def run_tests_of(path):
    return runpy.run_path(str(ROOT / "tests" / path))


def test_the_reader_is_recognised_and_accounts_for_every_row(add_example, read):
    add_example("A reader")
    lines = [f"{1_700_000_100 + 300 * step},web,250\n" for step in range(200)]
    found = read("".join(["stamp,pod,milli\n", *lines, "1700090100,web,lots\n"]))
    assert found.readings.select("workload", "cpu").rows() == [("web", 0.25)] * 200
    assert found.rejected["line"].to_list() == [202]


def test_the_forecaster_keeps_the_contract_and_can_be_named(add_example, home_of):
    add_example("A forecaster")
    run_tests_of("predictors/test_forecasters.py")["test_contract"]("last-days")
    hour = pl.int_range(5 * 24)
    time = pl.datetime(2025, 1, 6, time_zone="UTC") + pl.duration(hours=hour)
    home = home_of(pl.select(time=time, cpu=hour % 24, workload=pl.lit("web")))
    assert slackwater.forecast(model="last-days", home=home)["q50"].to_list() == [*range(24)]


def test_the_policy_keeps_the_contract_and_can_be_named(add_example, home_of):
    add_example("A policy")
    checks = [f for name, f in run_tests_of("replay/test_contract.py").items() if "test_" in name]
    assert checks
    for check in checks:
        check("fewest", 0)
    jobs = pl.DataFrame({"workload": list("abc"), "submitted": "2025-01-06", "ended": "2025-01-07"})
    options = {"host": "cpu=4", "hosts": 3, "train": 0, "seeds": 1}
    rows = slackwater.evaluate(["requests", "easy+fewest"], home=home_of(jobs), **options)
    assert rows["hosts_in_use"].to_list() == pytest.approx([1, 3])


def packages_in(folder):
    return {path.parent.name for path in folder.glob("*/__init__.py")}


def test_the_folders_are_the_trees_in_the_order_of_their_imports():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    layers = contracts["contracts"][0]["layers"]
    assert set(FOLDERS) == packages_in(ROOT) and list(FOLDERS) == layers[::-1]
    for folder in ("features", "predictors", "placement"):
        assert set(re.findall(r"`(\w+)/`", FOLDERS[folder])) == packages_in(ROOT / folder)


def test_each_kind_of_plug_in_has_its_model_where_the_page_says():
    models = re.findall(r"`([\w/]+)/x\.py`.*\| `(\w+\.py)` \|", PAGE)
    assert len(models) > 3
    assert [model for model in models if not ROOT.joinpath(*model).exists()] == []


def test_each_method_lives_where_its_page_says():
    paths = re.findall(r"`(\w+/[\w/.]*)`", (ROOT / "docs/methods.md").read_text())
    assert paths and [path for path in paths if not (ROOT / path).exists()] == []
