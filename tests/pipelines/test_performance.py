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
    grid = next(b for b in blocks if isinstance(b, Grid) and b.title == "Error of each model")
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


def slowdown_table(names, slowdown):
    cells = [(one, other, float(slowdown(one, other))) for one in names for other in names]
    table = pl.DataFrame(cells, ["workload", "setting", "value"], orient="row")
    return table.with_columns(axis=pl.lit("interference"))


def test_the_answer_names_the_worst_and_counts_the_hosts_saved(cli, tmp_path):
    given = {"ab": 3.0, "db": 1.5, "ac": np.inf, "ca": np.inf, "ad": 1.1, "cd": 1.3}
    table = slowdown_table("abcd", lambda one, other: given.get(one + other, 1))
    table.write_csv(tmp_path / "runs.csv")
    said = cli("complete", tmp_path / "runs.csv", "--pairs", tmp_path / "safe.csv").out
    assert "a takes 3.00 times as long beside b (measured); d takes 1.50" in said
    assert "1 pair cannot run at all: a with c" in said
    assert "that they cause: b (1.46)" in said and "that they suffer: a (1.49)" in said
    assert "2 of 6 pairs can share" in said and "need 2 hosts" in said and "saves 50%" in said
    safe = pl.read_csv(tmp_path / "safe.csv").select("workload", "beside", "bound", "chosen")
    assert safe.rows() == [("b", "c", 1, True), ("a", "d", pytest.approx(1.1), True)]
    assert "4 of 6 pairs" in cli("complete", tmp_path / "runs.csv", "--max-slowdown", "2").out
    assert "at least 1" in cli("complete", tmp_path / "runs.csv", "--max-slowdown", "0.2").err


def test_slowdowns_in_rates_are_named_as_slowdowns(cli, tmp_path):
    table = slowdown_table("ab", lambda one, other: 50 if one + other == "ab" else 200)
    alone = table.filter(setting="a").with_columns(setting=pl.lit("alone"), value=200.0)
    pl.concat([table, alone]).with_columns(unit=pl.lit("req/s")).write_csv(tmp_path / "runs.csv")
    assert "a takes 4.00 times as long beside b" in cli("complete", tmp_path / "runs.csv").out


def test_a_large_matrix_keeps_its_worst_on_the_page(home_of):
    names = [f"w{number:02}x" for number in range(60)]

    def slowdown(one, other):
        if {one, other} == {"w57x", "w59x"}:
            return np.inf
        return 9 if other == "w41x" else 1 + (int(one[1:3]) < 50) * int(other[1:3]) % 7 / 100

    data, blocks = page_of(home_of(slowdown_table(names, slowdown)))
    heat = next(block for block in blocks if isinstance(block, Chart)).traces[0]
    assert heat["x"].n_unique() == 48 and {"w41x", "w57x", "w59x"} <= {*heat["x"]}
    assert heat["text"].count("Cannot run") == 2 and "nan" not in "".join(heat["text"]).lower()
    worst = next(block for block in blocks if isinstance(block, Grid)).frame
    assert worst["Beside"].head(60).unique().to_list() == ["w41x"]
    assert "9.00 times as long beside w41x" in performance.summarise(data).finding


def test_allocate_says_what_to_probe_until_nothing_would_save_more(cli, folder):
    truth = true_measurements().filter(workload="render/medium", axis="scale_out")
    truth, probed = dict(truth.select("setting", "value").rows()), {}
    target = truth["large*4"] * 1.02

    def ask():
        asked = {"probes": probed, "new": True, "home": folder / "home"}
        return slackwater.allocate("fresh", target, **asked).row(0, named=True)

    while setting := (best := ask())["next_probe"]:
        assert setting not in probed and (probed or best["next_saving"] is None)
        probed[setting] = truth[setting]
    assert 1 <= len(probed) <= 4 and best["setting"] == "large*4" and best["meets"]
    done = cli("allocate", "fresh", "--new", "--target", target, "--home", folder / "home")
    assert f"Measure it in the setting {next(iter(probed))} next" in done.out


def test_readings_speak_for_a_workload_before_any_probe(tmp_path):
    load = {f"w{chr(97 + n)}": 4.0 if n % 2 else 0.2 for n in range(14)}
    times = pl.datetime_range(pl.datetime(2025, 1, 6), pl.datetime(2025, 1, 7), "1h", eager=True)
    readings = pl.DataFrame({"workload": [*load], "cpu": [*load.values()]})
    (source := tmp_path / "source").mkdir()
    readings.join(times.to_frame("time"), how="cross").write_csv(source / "readings.csv")
    table = slowdown_table([*load][:12], lambda one, other: 1 + load[one] * load[other] / 16)
    sized = pl.DataFrame({"workload": ["wm", "wn"], "setting": "box", "value": 5.0})
    table = pl.concat([table, sized.with_columns(axis=pl.lit("platform"))])
    table.write_csv(source / "runs.csv")
    slackwater.ingest(source, home=tmp_path / "home")
    cells = slackwater.complete(home=tmp_path / "home").filter(setting="wb")
    assert dict(cells.filter("fallback").select("workload", "value").rows()) == pytest.approx(
        {"wm": 1.05, "wn": 2}, rel=0.1
    )
