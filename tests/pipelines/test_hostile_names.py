"""Names that would be code somewhere stay text everywhere. The report has its own such test."""

import csv
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
import yaml

import slackwater
from slackwater.core.errors import InputError
from slackwater.core.settings import Settings

NAMES = [
    "'); DROP VIEW readings; --",
    '=HYPERLINK("x")',
    "@SUM(A1)",
    "..",
    "a: [b, !!python\\object {c}]",
    "x\n- y",
    '"} or vector(1) #',
    "$(touch x) `y` %s {0} [red]",
]


def usage(names, **columns):
    times = [datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=30 * n) for n in range(300)]
    rows = pl.DataFrame({"workload": names, **columns}).join(
        pl.DataFrame({"time": times}), how="cross"
    )
    return rows.with_columns(cpu=0.5, cpu_request=4.0)


@pytest.mark.parametrize(
    "command", [["rightsize"], ["plan", "--host", "cpu=2"], ["periods", "--show", "labels"]]
)
def test_names_come_back_whole_from_sql_files_and_the_terminal(home_of, cli, tmp_path, command):
    home = home_of(usage(NAMES, tenant=NAMES, host=NAMES))
    assert cli(*command, "--home", home).code == 0
    assert cli(*command, "--home", home, "--out", tmp_path / "out.csv").code == 0
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["workload"] for row in rows} == {"'" * (n[0] in "=@") + n for n in NAMES}
    query = "SELECT DISTINCT tenant FROM readings WHERE workload = ?"
    assert [slackwater.sql(query, [name], home=home).item() for name in NAMES] == NAMES


def test_names_stay_text_in_patches_and_their_paths(home_of, tmp_path):
    owners = [f"{name}/Deployment/{name}/main" for name in NAMES if "\n" not in name]
    home = home_of(usage([f"{owner}#0" for owner in owners], owner=owners))
    paths, _ = slackwater.rightsize(home=home).write_patches(tmp_path / "patches")
    assert sorted(paths) == sorted((tmp_path / "patches").glob("*.yaml"))
    named = {yaml.safe_load(path.read_text())["metadata"]["name"] for path in paths}
    assert named == {owner.split("/")[0] for owner in owners}


@pytest.mark.parametrize("name", NAMES)
def test_a_selector_cannot_carry_a_query(name):
    with pytest.raises(InputError, match="selector"):
        Settings().merge({"prometheus": {"selector": f'namespace="a"{name}'}})
