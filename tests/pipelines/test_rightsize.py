"""The command and the page, on users' own files."""

import numpy as np
import polars as pl
import pytest

import slackwater
from slackwater.core.tables.advice import ADVICE
from slackwater.core.units import GIB
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.steps.advice import STEP
from slackwater.reports.data import ReportData
from slackwater.reports.page import Grid
from slackwater.reports.pages.rightsizing import PAGE
from slackwater.warehouse.synthetic.readings import synthetic_fleet


def page(home):
    runner = Runner(home)
    result = runner.result(STEP)
    data = ReportData(
        "t", runner.trace.info, lambda t, _=None: result.table(t), lambda _: result.metadata, None
    )
    return [PAGE.summarise(data), *PAGE.build(data)]


def test_fifteen_days_give_advice_and_a_backtest_beside_both_baselines(home_of, cli, tmp_path):
    home = home_of(synthetic_fleet(0, 12, 15).readings, memory_kind="held")
    printed = cli("rightsize", "--home", home, "--set", 'rightsize.overrides={"typo"={skip=true}}')
    assert "CPU requests go from" in printed.out
    assert "match no workload: typo" in printed.out
    assert cli("rightsize", "--home", home, "--out", tmp_path / "advice.csv").code == 0
    written = pl.read_csv(tmp_path / "advice.csv")
    assert " ".join(written.columns[:7]) == "workload resource current request limit saving reason"
    assert np.allclose(written["current"] - written["request"], written["saving"])
    grids = {block.title: block.frame for block in page(home) if isinstance(block, Grid)}
    methods = {name.removesuffix(" (followed)") for name in grids["Memory backtest"]["Method"]}
    assert {"Slackwater", "KRR", "VPA, refreshed daily"} <= methods


@pytest.mark.parametrize(
    ("steps", "step_s", "columns"),
    [
        (1, 300, {"cpu": 1.0, "memory": GIB}),
        (20, 86_400, {"cpu": 0.0}),
        (200, 3600, {"memory": 0.0, "memory_request": 0.0}),
    ],
)
def test_thin_traces_get_an_answer(home_of, steps, step_s, columns):
    times = pl.from_epoch(pl.Series(1_740_960_000 + step_s * np.arange(steps)))
    home = home_of(pl.DataFrame({"workload": "a", "time": times} | columns))
    advice = slackwater.rightsize(home=home).advice
    assert advice.schema == ADVICE.schema
    assert advice["reason"].str.contains("insufficient" if steps == 1 else "idle").all()
    assert (advice["request"].fill_null(1) > 0).all()
    assert page(home)[0].finding
