"""A synthetic home and bundle of format version 1. Every later release must open them, whole."""

import json
import shutil
from pathlib import Path

import pytest
from usage_files import at, csv, usage

import slackwater


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "data/format-1.zip", tmp_path)
    return tmp_path / "home", json.loads((tmp_path / "expected.json").read_text())


def test_the_home_has_all_its_rows_and_takes_more(stored, tmp_path):
    home, expected = stored
    for table, rows in expected["rows"].items():
        assert len(slackwater.sql(f'FROM "{table}"', home=home)) == rows, table
    (tmp_path / "more.csv").write_text("workload,time,cpu\nnew,2025-03-07 12:00,1\n")
    slackwater.ingest(tmp_path / "more.csv", home=home, trace="synthetic")
    assert slackwater.traces(home=home)["readings"].item() == expected["rows"]["readings"] + 1


def test_the_bundle_answers_as_it_did(stored):
    home, expected = stored
    predictor = slackwater.Predictor.load(home / "bundles/synthetic")
    lifetime = predictor.predict(**expected["job"]).lifetime
    answer = {name: getattr(lifetime, name) for name in expected["lifetime"]}
    assert answer == pytest.approx(expected["lifetime"], rel=1e-4)
    assert all(len(predictor.part(name)) for name in predictor.parts)


@pytest.fixture
def old(tmp_path):
    """A home beside its sources. `t` has `files`; `z` has good.csv; `g` has that, then a 9."""
    shutil.unpack_archive(Path(__file__).parents[1] / "data/format-1-appends.zip", tmp_path)
    return tmp_path


def test_an_append_keeps_every_row_and_raises_the_format(old, append):
    found = append("more.csv", usage([20], 2, "web"))
    assert found.readings["cpu", "cpu_max"].rows() == [(3, 5)] * 4 + [(2, 2)]
    assert found.workloads["workload", "cpu_request"].rows() == [
        ("5@2024-01-08T00:00:00", None),
        ("web", 8),
        ("5", None),
    ]
    assert (len(found.hosts), len(found.rejected), len(found.sources)) == (1, 1, 2)
    assert json.loads((found.home / "manifest.json").read_text())["format"] == 2


def test_new_samples_replace_the_summary_of_their_step(old, append):
    found = append("fix.csv", usage([6.5, 7.5, 5.5, 8.5, 9.5], 2, "web"))
    assert found.readings["cpu", "cpu_max", "covered_s"].rows() == [
        (3, 5, None),
        (2, 2, None),
        *[(3, 5, None)] * 2,
    ]


def test_samples_that_begin_within_a_step_go_on_from_its_summary(old, append):
    found = append("more.csv", usage(range(18, 25), 8, "web"))
    assert found.readings["cpu", "cpu_max", "covered_s"].rows()[3:] == [(5, 8, None), (8, 8, None)]


def test_stored_runs_are_completed_and_stored_names_are_told_apart(old, append):
    line = "5|2024-01-08T00:02:00|2024-01-08T00:02:00|2024-01-08T00:09:00|COMPLETED"
    append("later.txt", f"JobID|Submit|Start|End|State\n{line}\n")
    found = append("dev.csv", csv("workload,tenant,time,cpu", [("web", "dev", at(0), 1)]))
    assert found.workloads["workload", "outcome"].rows() == [
        ("5@2024-01-08T00:00:00", "FAILED"),
        ("dev/web", None),
        ("prod/web", None),
        ("5", "COMPLETED"),
    ]


def test_its_sources_are_still_known(old, append):
    good = (old / "good.csv").read_text()
    assert not slackwater.ingest(old / "files", home=old / "home", trace="t").changed
    assert append("good.csv", good, trace="g").readings["cpu"].to_list() == [1, 1]
    found = append("good.csv", good, trace="z", timezone="Europe/Berlin")
    assert (found.readings["time"].to_list(), len(found.sources)) == ([at(-60), at(-55)], 1)
