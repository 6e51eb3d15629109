from statistics import NormalDist

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slackwater.core.errors import InputError
from slackwater.predictors.completion.advice import advise
from slackwater.predictors.completion.allocation import cheapest, parse_setting, ranked
from slackwater.predictors.completion.configurations import configurations, host_prices, node_prices
from slackwater.predictors.completion.matrix import Matrix
from slackwater.predictors.completion.row import LEVELS, Row

NORMAL = np.array([NormalDist().inv_cdf(level) for level in LEVELS])


def row_of(values, spread=0.0, fails=0.0):
    spread, fails = (np.broadcast_to(part, len(values)) for part in (spread, fails))
    centre = np.log(list(values.values()))
    return Row(list(values), centre, np.outer(spread, NORMAL), fails, spread == 0, False)


def test_settings_name_a_machine_and_a_count():
    parsed = [parse_setting(text) for text in ("c4.large*8", "8", "k80", "a*b * 2")]
    assert parsed == [("c4.large", 8), ("", 8), ("k80", 1), ("a*b", 2)]


def test_the_cheapest_that_meets_the_target_wins():
    row = row_of({"small*1": 900, "small*2": 500, "small*4": 300, "big*1": 400})
    choice = cheapest(row, 500, {"small": 1, "big": 3})
    assert (choice.setting, choice.meets) == ("small*2", True)
    assert choice.cost == pytest.approx(1000)
    assert cheapest(row, 500, {"small": 1, "big": 2}).setting == "big*1"
    assert ranked(row, 500, {"small": 1, "big": 2.2}, timed=False)[0].setting == "small*2"


def test_doubt_and_likely_failure_rule_a_configuration_out():
    values = {"m*1": 90, "m*2": 60, "m*4": 40}
    assert cheapest(row_of(values, 0.2), 100, confidence=0.6).nodes == 1
    assert cheapest(row_of(values, 0.2), 100).nodes == 2
    assert cheapest(row_of(values, 0.2, [0, 0.15, 0]), 100).nodes == 4


def test_the_nearest_is_given_when_none_can():
    choice = cheapest(row_of({"m*1": 90, "m*2": 60}, 0.2), 55)
    assert (choice.nodes, choice.meets) == (2, False)
    assert choice.chance == pytest.approx(NormalDist().cdf(np.log(55 / 60) / 0.2), abs=0.01)
    with pytest.raises(InputError, match="no price is given for any measured machine: m"):
        cheapest(row_of({"m*1": 90}), 55, {"other": 1})


@given(st.floats(0.5, 0.95), st.floats(0.01, 1), st.floats(0, 0.04))
def test_a_bound_has_the_chance_that_was_asked(confidence, spread, fails):
    row = row_of({"m": 10}, spread, fails)
    assert row.chance(row.bound(confidence)[0]) == pytest.approx(confidence, abs=1e-6)


def test_separate_axes_multiply():
    rows = {
        "platform": row_of({"old": 100, "new": 50}),
        "scale_up": row_of({"16": 20, "4": 40}),
        "scale_out": row_of({"1": 10, "2": 6}),
    }
    row = configurations(rows)
    values = dict(zip(row.settings, row.value, strict=True))
    assert (values["old/4*1"], values["new/16*2"]) == pytest.approx((100, 15))
    assert node_prices(row, {"old": 1, "new/16": 30}) == {"old/4": 4, "old/16": 16, "new/16": 30}
    assert configurations({"scale_up": rows["scale_up"]}).settings == ["16*1", "4*1"]


def test_hosts_give_prices_by_name_and_label():
    hosts = pl.DataFrame({"host": ["a", "b"], "cpu": [4.0, 8.0], "labels": ["x|y", "x"]})
    assert host_prices(hosts.with_columns(price=pl.Series([1.0, 3.0])))["x"] == 2
    assert host_prices(hosts.with_columns(price=None))["y"] == 4


@pytest.fixture(scope="module")
def two_traits():
    """a1 and a2 follow one trait, b1 and b2 a weaker one, and `flat` none."""
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(40, 2)) @ [[1, 1, 0, 0, 0], [0, 0, 0.6, 0.6, 0]]
    values = np.exp(logs + rng.normal(0, 0.02, logs.shape))
    values[0, 1:] = np.nan
    names = [f"w{n}" for n in range(40)]
    return {"platform": Matrix("platform", names, ["a1", "a2", "b1", "b2", "flat"], values)}


def test_probes_do_not_repeat_what_is_known(two_traits):
    assert [name[0] for name in advise(two_traits, count=2)["setting"]] == ["a", "b"]
    partly = advise(two_traits, "w0")["setting"].to_list()
    assert partly[0][0] == "b" and "a1" not in partly


def test_probes_are_weighed_by_cost(two_traits):
    costs = {"a1": 100, "a2": 50, "b1": 2, "b2": 1, "flat": 90}
    assert advise(two_traits, costs=costs)["setting"][0] == "b2"
    with pytest.raises(InputError, match="no measured setting"):
        advise(two_traits, costs={"c": 1})
