import subprocess
import sys

import slackwater
from slackwater.pipelines.step import STEPS


def test_the_demo_runs_every_step_and_says_that_it_is_synthetic(demo):
    results = slackwater.sql("SELECT step, skipped FROM results", home=demo.home)
    assert {s.name for s in STEPS.all().values() if not s.on_demand} <= set(results["step"])
    assert results.drop_nulls()["step"].to_list() == ["track_record"]  # nothing came before
    assert "synthetic" in demo.printed and len(demo.printed.splitlines()) == 2


def test_a_second_demo_computes_nothing(demo):
    before = (demo.home / "manifest.json").read_bytes()
    assert not slackwater.demo(home=demo.home).ingested.changed
    assert (demo.home / "manifest.json").read_bytes() == before


def test_help_and_import_load_nothing_heavy():
    code = (
        "import sys; from slackwater.cli.main import build_app; build_app();"
        "print(*{'numpy', 'polars', 'duckdb', 'dagster', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
