import re
import sys
from pathlib import Path

import polars as pl
import pytest

import slackwater
from slackwater.core.errors import InputError
from slackwater.placement.evaluation.compare import with_bounds
from slackwater.placement.policies.policy import Policy


def kinds(text):
    return [type(choice).__name__ for choice in Policy.parse(text).plugins]


def test_parts_come_in_any_order_and_have_defaults():
    assert kinds("tetris + fifo") == ["Fifo", "Rigid", "Tetris"]
    assert kinds("quasar") == ["Fifo", "Quasar", "LeastLoaded"]
    assert Policy.parse("overcommit:ratio=2,fit=best").placement.cpu_ratio == 2


def test_only_policies_that_use_predictions_get_bounds():
    asked = ["requests", "joint", "oracle", "windows@ours"]
    assert with_bounds(asked) == ["requests", "joint@none", "joint", "joint@perfect", *asked[2:]]
    assert Policy.parse("oracle@none").prediction_source == "perfect"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("jiont", "unknown policy 'jiont'; choose from orders: "),
        ("", "unknown policy"),
        ("joint+tetris", "more than one placement"),
        ("joint@tomorrow", "none, ours or perfect"),
        ("requests:fit=tight", "fit: Input should be"),
        ("overcommit:ratio=0", "greater than or equal to 1"),
        ("joint:risk=300%", "no limit"),
        ("tetris:speed=1", "no option 'speed'"),
        ("no_such_package.Policy", "cannot import"),
        ("pathlib.Path", "not a subclass"),
        ("slackwater.placement.policies.base.Order", "lacks candidates"),
    ],
)
def test_a_wrong_name_says_what_is_wrong(text, cause):
    with pytest.raises(InputError, match=cause):
        Policy.parse(text)


@pytest.fixture
def own_package(tmp_path, monkeypatch):
    """The example of the manual, installed with an entry point."""
    manual = (Path(__file__).parents[2] / "docs" / "policies.md").read_text()
    code = next(
        block for block in re.findall(r"```python\n(.*?)```", manual, re.S) if "class" in block
    )
    (tmp_path / "my_policies.py").write_text(code)
    (about := tmp_path / "mine-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (about / "entry_points.txt").write_text(
        "[slackwater.policies]\napart = my_policies:TenantsApart"
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "my_policies.py"
    sys.modules.pop("my_policies", None)


def test_a_users_policy_is_found_by_entry_point_or_path(own_package):
    assert kinds("apart")[2] == kinds("my_policies.TenantsApart:ratio=2")[2] == "TenantsApart"


def test_editing_a_users_policy_makes_its_result_stale(own_package, home_of):
    times = {"submitted": "2024-01-01 00:00", "ended": "2024-01-01 01:00"}
    home = home_of(pl.DataFrame({"workload": ["a", "b"], "tenant": "t"} | times))

    def hosts_in_use():
        options = {"host": "cpu=8", "hosts": 2, "seeds": 1, "home": home}
        return slackwater.evaluate("my_policies.TenantsApart", **options)["hosts_in_use"].item()

    assert hosts_in_use() == pytest.approx(2)
    own_package.write_text(own_package.read_text().replace("np.array(", "-2 * np.array("))
    del sys.modules["my_policies"]
    assert hosts_in_use() == pytest.approx(1)
