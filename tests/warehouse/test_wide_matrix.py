import math

import pytest

import slackwater
from slackwater.core.errors import InputError
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import MEASUREMENTS
from slackwater.warehouse.readers import read_source


@pytest.fixture
def read(tmp_path):
    def rows(text, name="runs.csv", **settings):
        (tmp_path / name).write_text(text)
        return sorted(read_source(tmp_path / name, MEASUREMENTS, IngestSettings(**settings)).rows())

    return rows


@pytest.mark.parametrize(
    ("text", "name", "axis"),
    [
        ("workload,2,4\nsort,9.5,\njoin,inf,3\n", "runs.csv", "scale_out"),
        (",2,workload,4,Mean\n,9.5,sort,,9.5\n,inf,join,3,\n,9,Total,3,\n", "scale_out.csv", None),
        ("Program,2,4\nsort,9.5,\njoin,inf,3\n", "Scale-out 2024.csv", None),
        ("Run times\n\nworkload \\ scale_out;2;4\nsort;9,5;n/a\njoin;Inf;3\n", "runs.csv", None),
        ("workload,axis,2,4\nsort,Scale out,9.5,\njoin,scale_out,inf,3\n", "runs.csv", None),
        ("workload,setting,value\nsort,2,9.5\njoin,2,inf\njoin,4,3\n", "runs.csv", "scale_out"),
    ],
)
def test_the_axis_may_be_given_in_many_ways(read, text, name, axis):
    assert read(text, name, axis=axis) == [
        ("join", "scale_out", "2", math.inf, None),
        ("join", "scale_out", "4", 3, None),
        ("sort", "scale_out", "2", 9.5, None),
    ]


def test_columns_that_name_the_rows_are_co_runners(read):
    assert read(",a,b\na,1.5,2\nb,,1\n")[1] == ("a", "interference", "b", 2, None)


def test_the_corner_may_give_the_unit(read):
    assert read("workload (ms),arm\na,4\n", axis="platform") == [("a", "platform", "arm", 4, "ms")]


@pytest.mark.parametrize(
    ("text", "axis", "message"),
    [
        ("workload,x,y\na,1,2\n", None, "give --axis"),
        ("platform,sort,join\narm,1,2\n", "platform", "head its first column workload"),
        ("workload,x,y\na,1,2\nb,0,2\n", "platform", "line 3: value is zero or less"),
        ("workload,x,y\na,1,fast\n", "platform", "line 2: value is 'fast'"),
        ("workload,x,x\na,1,2\n", "platform", "2 columns are named 'x'"),
    ],
)
def test_what_cannot_be_read_is_named(read, text, axis, message):
    with pytest.raises(InputError, match=message):
        read(text, axis=axis)


def test_ingest_accounts_for_every_cell(tmp_path):
    lines = [f"w{n},{n},2" for n in range(100)]
    (tmp_path / "platform.csv").write_text("\n".join(["workload,x,y", *lines]))
    done = slackwater.ingest(tmp_path / "platform.csv", home=tmp_path / "home")
    assert (done.rows_read, done.rows_used, done.rows_rejected) == (200, 199, 1)
