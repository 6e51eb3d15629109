import polars as pl
import pytest

import slackwater
from slackwater.core.errors import InputError

VMS = pl.DataFrame({"workload": list("abcdef"), "submitted": "2024-01-01", "cpu_request": 4})


@pytest.fixture
def home(home_of):
    home = home_of(VMS)
    slackwater.trace_settings({"plan": {"host": "cpu=8", "arrivals": False}}, home=home)
    return home


def hosts(home, **options):
    return slackwater.plan(home=home, **options).summary["hosts"]


def test_saved_settings_win_over_the_file_and_options_are_what_ifs(home, cli):
    (home / "slackwater.toml").write_text('[plan]\nhost = "cpu=24"\nspare = 1\n')
    assert [hosts(home), hosts(home, host="cpu=4"), hosts(home)] == [4, 7, 4]
    assert "keeps its own plan.host" in cli("plan", "--home", home, "--host", "cpu=4").err
    assert "what-if" not in cli("plan", "--home", home, "--host", "cpu=8").err
    assert "plan.host=cpu=8" in cli("traces", "t", "--home", home).out
    assert "plan.host" not in cli("traces", "t", "--home", home, "--unset", "plan.host").out
    assert hosts(home) == 2


def test_they_outlast_a_replace_but_not_a_removal(home):
    slackwater.ingest(VMS.head(4), home=home, trace="t", replace=True)
    assert hosts(home) == 2
    slackwater.remove_trace("t", home=home)
    slackwater.ingest(VMS, home=home, trace="t")
    assert slackwater.trace_settings(home=home) == {}


@pytest.mark.parametrize(
    "change",
    [
        {"save": {"plan": {"risk": "90%"}}},
        {"save": {"ingest": {"step": "1h"}}},
        {"forget": ["x.y"]},
    ],
)
def test_a_bad_change_saves_nothing(home, change):
    before = slackwater.trace_settings(home=home)
    with pytest.raises(InputError):
        slackwater.trace_settings(home=home, **change)
    assert slackwater.trace_settings(home=home) == before


def test_run_keeps_its_settings_but_not_how_to_read_the_source(tmp_path):
    source = pl.DataFrame({"host": ["h"], "cpu": [4]})
    settings = {"plan": {"risk": "2%"}, "ingest": {"timezone": "Europe/Berlin"}}
    slackwater.run(source, home=tmp_path, settings=settings)
    assert slackwater.trace_settings(home=tmp_path) == {"plan": {"risk": "2%"}}
