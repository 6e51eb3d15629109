import io

import numpy as np
import polars as pl
import pytest

import slackwater
from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.tables.performance import ALLOCATIONS, COMPLETION_BACKTEST, COMPLETIONS
from slackwater.pipelines.runner import Runner
from slackwater.pipelines.steps import allocations, completions, probes
from slackwater.predictors.completion.performance import PerformanceModel
from slackwater.reports.data import ReportData
from slackwater.reports.page import Chart, Grid, Note
from slackwater.reports.pages import performance
from slackwater.warehouse.synthetic import hosts
from slackwater.warehouse.synthetic.measurements import generate, true_measurements

NAMES = pl.col("workload").str.contains("^(etl|join|sort)/|newcomer")
CO_RUNNERS = pl.col("setting").str.contains(r"^(etl|join|sort)/|\*")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("performance")
    (folder / "source").mkdir()
    generate(0).filter(NAMES, CO_RUNNERS).write_csv(folder / "source" / "runs.csv")
    hosts.generate(0).write_csv(folder / "source" / "hosts.csv")
    slackwater.ingest(folder / "source", home=folder / "home")
    return folder


def page_of(home):
    runner = Runner(home)
    writers = {t: m.STEP for m in (completions, probes, allocations) for t in m.STEP.writes}
    table = lambda table, step=None: runner.result(writers[table]).table(table)  # noqa: E731
    data = ReportData("t", runner.trace.info, table, None, None)
    return data, list(performance.build(data))


def test_inferred_cells_are_near_the_truth(folder):
    cells = slackwater.complete(home=folder / "home")
    assert cells["axis"].value_counts(sort=False).sort("axis")["count"].to_list() == [100, 100]
    inferred = cells.filter(measured=False).join(true_measurements(), on=COMPLETIONS.key)
    assert (inferred["value"] / inferred["value_right"] - 1).abs().drop_nans().median() < 0.1


def test_files_need_no_home(cli, folder, tmp_path):
    runs, out = tmp_path / "runs.csv", tmp_path / "out.csv"
    known = pl.read_csv(folder / "source" / "runs.csv", infer_schema_length=None)
    known.filter((pl.col("workload") != "sort/small") | (pl.col("axis") != "scale_out")).write_csv(
        runs
    )
    done = cli("complete", runs, "--model", "gaussian", "--out", out, "--home", tmp_path / "home")
    assert "10 are fallbacks" in done.out
    assert pl.read_csv(out).filter("fallback", axis="scale_out")["workload"].unique().to_list() == [
        "sort/small"
    ]
    cli("probes", runs, "--workload", "newcomer", "--out", out, "--home", tmp_path / "home")
    advice = pl.read_csv(out).filter(axis="scale_out")
    assert (
        len(advice) == 8 and advice.join(known.filter(workload="newcomer"), on="setting").is_empty()
    )
    assert not (tmp_path / "home").exists()
    assert "choose from average" in cli("complete", runs, "--model", "best").err


def test_allocate_meets_a_newcomers_target(folder):
    truth = dict(
        true_measurements().filter(workload="render/medium").select("setting", "value").rows()
    )
    asked = {"probes": {s: truth[s] for s in ("large*1", "large*8")}, "home": folder / "home"}
    target = truth["standard*2"]
    alone = slackwater.allocate("fresh", f"{target / 60}m", **asked).row(0, named=True)
    assert alone["meets"] and truth[alone["setting"]] <= target and alone["nodes"] <= 4
    price = {"standard": 900, "large": 1700}[alone["machine"]]
    assert alone["cost"] == pytest.approx(price * alone["nodes"] * alone["value"])
    crowded = slackwater.allocate("fresh", target, beside=["join/small"], count=10, **asked)
    assert crowded.filter(setting=alone["setting"])["bound"].item() > alone["bound"]
    assert "fallback" in crowded["note"][0]


def test_allocate_says_when_nothing_will_do(cli, folder):
    home = ("--home", folder / "home")
    done = cli("allocate", "etl/small", "--target", "1s", "--price", "large=2", *home)
    assert done.code == 0 and "No configuration is sure enough" in done.out
    assert "Left out for lack of a price: standard" in done.out
    assert "did you mean 'etl/small'" in cli("allocate", "etl/smal", "--target", "9", *home).err
    assert "not a number above zero" in cli("allocate", "etl/small", "--target", "-9", *home).err


def test_targets_of_the_settings_are_allocated(folder):
    runner = Runner(folder / "home", settings={"allocate": {"targets": {"etl/small": 1e6}}})
    rows = runner.result(allocations.STEP).table(ALLOCATIONS)
    assert len(rows) == 10
    assert rows.filter("target_given").select("workload", "nodes").rows() == [("etl/small", 1)]


def test_the_bundles_part_answers_as_the_step_did(folder):
    result = Runner(folder / "home").result(completions.STEP)
    model = PerformanceModel.from_arrays(np.load(io.BytesIO(result.file("matrices.npz"))))
    cells = result.table(COMPLETIONS).filter(workload="newcomer")
    for axis in ("interference", "scale_out"):
        row = model.row(axis, "newcomer")
        expected = cells.filter(pl.col("setting").is_in(row.settings), axis=axis)
        assert row.interval()[1] == pytest.approx(expected["high"].to_numpy())


def test_the_page_shows_maps_errors_and_families(folder):
    data, blocks = page_of(folder / "home")
    titles = [block.title for block in blocks if isinstance(block, Chart)]
    assert titles.count("Error against the number of probes") == 2 and len(titles) == 4
    grid = next(block for block in blocks if isinstance(block, Grid))
    assert {"workloads", "families", "cells"} == set(grid.frame["Hidden"])
    assert "From two measurements" in performance.summarise(data).finding
    tested = data.table(COMPLETION_BACKTEST).filter("chosen", probes=2, held_out="workloads")
    assert tested["coverage"].min() > 0.7


def test_two_measurements_are_enough_not_to_crash(home_of):
    one = pl.DataFrame({"workload": ["a", "b"], "axis": "platform", "setting": ["x", "y"]})
    one = one.with_columns(value=3.0)
    assert any(isinstance(block, Note) for block in page_of(home_of(one))[1])
    with pytest.raises(NotApplicable, match="needs a measurements table"):
        slackwater.complete(home=home_of(hosts.generate(0)))
    with pytest.raises(InputError, match="line 1: value is zero or less"):
        slackwater.complete(one.with_columns(value=-1.0))
