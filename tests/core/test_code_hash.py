import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import slackwater
from slackwater.core import code_hash
from slackwater.core.code_hash import source_files
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.step import STEPS

ROOT = Path(slackwater.__path__[0])
IDS = """
import json, sys
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.step import STEPS
runner = Runner(sys.argv[1])
print(json.dumps({name: runner.result_id(step) for name, step in STEPS.all().items()}))
"""


def covering(file):
    modules = {name: step.compute.__module__ for name, step in STEPS.all().items()}
    return {name for name, module in modules.items() if ROOT / file in source_files(module)}


def test_each_step_covers_its_own_file():
    for name in STEPS.names():
        assert name in covering(f"pipelines/steps/{name.replace('-', '_')}.py")


@pytest.mark.parametrize("file", ["reports/pages/fleet.py", "reports/templates/report.css"])
def test_only_the_report_covers_its_pages(file):
    assert covering(file) == {"report"}


def test_plug_ins_and_package_data_are_covered():
    assert "forecasts" in covering("predictors/forecast/models/by_hour.py")
    assert "completions" in covering("predictors/completion/models/svd.py")
    assert "evaluate" in covering("placement/policies/learned/shipped.json")
    assert covering("warehouse/sources/bitbrains.py") == set()


def test_the_source_imports_only_in_ways_that_the_hash_follows():
    unseen = re.compile(r"^ *(from \.|import slackwater\.)", re.MULTILINE)
    files = [file for folder in ROOT.iterdir() for file in folder.rglob("*.py")]
    assert len(files) > 100
    assert [file for file in files if unseen.search(file.read_text())] == []


def test_a_changed_model_makes_only_its_results_stale_wherever_it_is_installed(read, tmp_path):
    home = read("workload,time,cpu\na,2024-01-01,1\n").home
    copy = shutil.copytree(ROOT, tmp_path / "site" / "slackwater")

    def ids():
        command, site = [sys.executable, "-c", IDS, home], {"PYTHONPATH": str(copy.parent)}
        return json.loads(subprocess.check_output(command, env=os.environ | site, cwd=tmp_path))

    runner = Runner(home)
    before = {name: runner.result_id(step) for name, step in STEPS.all().items()}
    with open(copy / "predictors/forecast/models/by_hour.py", "a") as model:
        model.write("CHANGED = True\n")
    stale = {name for name, result_id in ids().items() if result_id != before[name]}
    assert {"forecasts", "total-forecasts", "report"} <= stale
    assert not stale & {"profiles", "periods", "completions", "arrival-models"}


def test_compiling_changes_no_hash(tmp_path, monkeypatch):
    monkeypatch.setattr(code_hash, "_ROOT", tmp_path)
    (tmp_path / "__pycache__").mkdir()
    (tmp_path / "__pycache__/model.score-3.py311.nbi").write_text("compiled")
    (tmp_path / "weights.json").write_text("{}")
    (tmp_path / "model.py").write_text("from importlib import resources\n")
    assert {file.name for file in source_files("slackwater.model")} == {"model.py", "weights.json"}
