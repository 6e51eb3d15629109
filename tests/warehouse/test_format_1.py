"""A synthetic home and bundle of format version 1. Every later release must open them, whole."""

import json
import shutil
from pathlib import Path

import pytest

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
