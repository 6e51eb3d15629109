from dataclasses import replace

import polars as pl
import pytest

import slackwater
from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import HOSTS, READINGS
from slackwater.core.tables.scores import SCORES
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.step import STEPS, Output, Step


@pytest.fixture
def home(read):
    return read("workload,time,cpu\na,2024-01-01,1\n").home


@pytest.fixture
def counting():
    calls = []

    def compute(context):
        calls.append(context.settings[IngestSettings].step)
        return Output(
            {SCORES: pl.DataFrame({"value": [calls[-1]]})}, {"rows": len(context.fleet())}
        )

    step = Step("count", "", "features", compute, (SCORES,), (READINGS,), (IngestSettings,))
    return step, calls


def add(home, text):
    (home.parent / "more.csv").write_text(text)
    slackwater.ingest(home.parent / "more.csv", home=home, trace="t")


def test_only_what_a_step_declares_makes_it_stale(home, counting):
    step, calls = counting
    Runner(home).result(step)
    add(home, "host,cpu\nh,4\n")
    Runner(home).result(step)
    assert len(calls) == 1
    add(home, "workload,time,cpu\nb,2024-01-01,1\n")
    assert Runner(home).result(step).metadata == {"rows": 2}
    assert len(calls) == 2
    assert len(slackwater.sql("FROM scores", home=home)) == 1


def test_kept_results_stand_side_by_side(home, counting):
    step, calls = counting
    kept = replace(step, keep=True)
    for length in ("5m", "1h", "300s"):
        Runner(home).configure(IngestSettings, step=length).result(kept)
    assert calls == [300, 3600]
    rows = slackwater.sql("SELECT value, latest FROM scores ORDER BY value", home=home).rows()
    assert rows == [(300, True), (3600, False)]


def test_a_skip_passes_to_steps_that_need_it_but_not_to_those_that_use_it(home):
    def refuse(context):
        raise NotApplicable("no hosts")

    first = Step("first", "", "features", refuse)
    later = Step("later", "", "features", lambda context: Output(metadata={"ran": True}))
    assert Runner(home).result(replace(later, deps=(first,))).skipped == "no hosts"
    assert Runner(home).result(replace(later, optional_deps=(first,))).metadata == {"ran": True}


def test_a_step_cannot_read_what_it_does_not_declare(home):
    for peek in (lambda c: c.table(HOSTS), lambda c: c.settings[IngestSettings]):
        with pytest.raises(ValueError, match="must list"):
            Runner(home).result(Step("peek", "", "features", peek))


@pytest.mark.parametrize(
    ("text", "message"),
    [("[plans]\nrisk=1", "not a section"), ("[ingest]\nstpe=1", "no such setting"), ("[", "toml")],
)
def test_mistakes_in_the_settings_file_are_named(home, text, message):
    (home / "slackwater.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Runner(home)


@pytest.mark.parametrize("name", STEPS.names())
def test_every_step_answers_or_skips_on_a_single_reading(home, name):
    step = STEPS.get(name)
    assert step.name == name.replace("-", "_") and step.description
    result = Runner(home).result(step)
    assert result.skipped or result.metadata or result.stored.tables
    assert Runner(home).is_fresh(step)
