import time
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from slackwater.core.errors import InputError
from slackwater.predictors.completion import estimates
from slackwater.predictors.completion.assessment import cross_selected
from slackwater.predictors.completion.backtest import cross_validate, folds
from slackwater.predictors.completion.calibration import mean_error
from slackwater.predictors.completion.cells import complete
from slackwater.predictors.completion.completer import Completer
from slackwater.predictors.completion.interference import both_ways
from slackwater.predictors.completion.matrix import Matrix, combine_repeats, matrices
from slackwater.predictors.completion.models import MODELS
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix
from slackwater.warehouse.synthetic.measurements import true_measurements


def matrix_of(values, axis="platform"):
    rows, columns = np.shape(values)
    names = [f"w{row:03}" for row in range(rows)], [f"s{column:02}" for column in range(columns)]
    return Matrix(axis, *names, np.asarray(values, float))


def long(matrix):
    cells = [
        (name, matrix.axis, setting, value)
        for name in matrix.workloads
        for setting, value in matrix.measured(name).items()
    ]
    return pl.DataFrame(cells, ["workload", "axis", "setting", "value"], orient="row")


def kinds(count, seed=0):
    """Workloads of three kinds, at any level, with 3% noise."""
    shapes = np.random.default_rng(9).normal(0, 0.5, (3, 10))
    rng = np.random.default_rng(seed)
    logs = shapes[np.arange(count) % 3] + rng.normal(5, 1, (count, 1))
    return matrix_of(np.exp(logs + rng.normal(0, 0.03, logs.shape)))


@pytest.mark.parametrize("model", MODELS.names())
def test_every_model_keeps_the_contract(model):
    known, new = kinds(24), kinds(90, seed=1)
    completer = Completer.fit(known, model, probes=[2])
    rng, inside, errors, blind = np.random.default_rng(0), [], [], []
    for values in new.values:
        at = rng.choice(10, 2, replace=False)
        row = completer.complete({known.settings[i]: values[i] for i in at})
        low, high = row.interval()
        assert np.flatnonzero(row.measured).tolist() == sorted(at) and not row.fallback
        assert row.value[at] == pytest.approx(values[at])
        assert (low > 0).all() and (low <= row.value).all() and (row.value <= high).all()
        inside += ((low <= values) & (values <= high))[~row.measured].tolist()
        errors.append(np.abs(np.log(row.value / values)).mean())
        blind.append(np.abs(np.log(completer.complete({}).value / values)).mean())
    assert 0.83 < np.mean(inside) < 0.97
    assert np.mean(errors) < 0.6 * np.mean(blind)


@pytest.mark.parametrize("model", MODELS.names())
def test_a_change_of_unit_changes_nothing_else(model):
    seconds = kinds(9)

    def estimate(unit):
        training = TrainingMatrix.of(replace(seconds, values=seconds.values * unit))
        logs = np.log(np.array([100, 250] + [np.nan] * 8) * unit)
        prior = MODELS.get(model).learn(training)
        return estimates.of_any_rows(training, model, prior, ["new"], logs[None])[0] - np.log(unit)

    assert estimate(1) == pytest.approx(estimate(1000), abs=1e-3)


def test_conditioning_matches_the_textbook_formula():
    rng = np.random.default_rng(0)
    root, level = rng.normal(size=(5, 5)), np.ones((1, 5))
    common = root @ root.T / 500
    flat = Prior.single(np.zeros(5), common)
    prior = replace(flat, levels=level, covariance_scales=np.array([[0.5, 0.3, 0]]))
    [centre], [spread] = prior.predict(np.array([[0, 1]]), np.array([[0.2, 0.1]]), np.zeros((1, 1)))
    full, seen = 0.5 * common + 0.3, np.array([0.2, 0.1])
    gain = np.linalg.solve(full[:2, :2], full[:2, 2:])
    tails = (4 + seen @ np.linalg.solve(full[:2, :2], seen)) / 6
    variance = tails * np.diag(full[2:, 2:] - full[2:, :2] @ gain)
    assert spread[2:] ** 2 == pytest.approx(variance)
    assert centre[2:] == pytest.approx(seen @ gain - variance / 2)


def test_the_backtest_picks_what_suits_the_matrix():
    rng = np.random.default_rng(0)
    noisy = matrix_of(np.exp(rng.normal(size=(12, 1)) + rng.normal(0, 0.2, (12, 30))))
    assert Completer.fit(kinds(24), probes=[2]).calibrations[2].model in ("mixture", "shape")
    assert Completer.fit(noisy, probes=[16]).calibrations[16].model in ("average", "svd")


def test_a_reported_fold_has_no_say_in_its_model_or_its_intervals():
    tried = cross_validate(TrainingMatrix.of(kinds(24)), "auto", [2])
    tried = tried.filter(pl.col("model").is_in(["average", "mixture"]))
    truth = tried.filter(fold=0, model="average")["centre"]  # makes the loser perfect in fold 0
    changed = pl.concat(
        [
            tried.filter(fold=0).with_columns(actual=pl.concat([truth] * 2)),
            tried.filter(pl.col("fold") > 0),
        ]
    )
    one, other = (cross_selected(t).filter(fold=0) for t in (tried, changed))
    assert mean_error(one) < mean_error(tried.filter(fold=0, model="average"))
    assert one.drop("actual").equals(other.drop("actual"))


def test_names_help_only_the_model_that_reads_them():
    matrix = replace(kinds(24), workloads=[f"kind{n % 3}/run{n}" for n in range(24)])
    tried = cross_validate(TrainingMatrix.of(matrix), "auto", [1])
    assert mean_error(tried.filter(model="kin")) < mean_error(tried.filter(model="mixture")) / 2


@pytest.mark.parametrize("by_family", [False, True])
def test_a_fold_knows_nothing_of_what_it_hides(by_family):
    training = TrainingMatrix.of(both_ways(matrices(true_measurements())["interference"]))
    for fold in folds(training, by_family):
        seen = fold.training.matrix
        names = {*seen.workloads, *(setting.partition(":")[2] for setting in seen.settings)}
        hidden = set(fold.hidden.workloads)
        if by_family:
            names, hidden = ({name.split("/")[0] for name in s} for s in (names, hidden))
        assert hidden and names.isdisjoint(hidden)


def test_gaps_in_a_sparse_matrix_are_covered():
    truth = kinds(60)
    shown = np.random.default_rng(0).random(truth.values.shape) < 0.35
    cells = complete(long(replace(truth, values=np.where(shown, truth.values, np.nan))), "mixture")
    cells = cells.filter(measured=False).join(long(truth), on=["workload", "setting"])
    assert 0.84 < cells["value_right"].is_between(cells["low"], cells["high"]).mean() < 0.97


def test_repeats_are_combined():
    repeats = {"a": [1, 9, 2], "b": [5, np.inf, 7], "c": [5, np.inf]}
    table = pl.DataFrame({"setting": list(repeats), "value": [*repeats.values()]}, strict=False)
    table = table.explode("value").with_columns(workload=pl.lit("w"), axis=pl.lit("platform"))
    cells = combine_repeats(table).sort("setting").select("value", "low", "high")
    assert cells.rows() == [(2, 1, 9), (6, 5, np.inf), (np.inf, 5, np.inf)]


def test_mixed_units_bad_probes_and_oversized_matrices_are_refused():
    table = long(matrix_of([[1, 2]]))
    with pytest.raises(InputError, match="'w000' are in ms and s"):
        matrices(table.with_columns(unit=pl.Series(["s", "ms"])))
    with pytest.raises(InputError, match="limits are 1,000 settings"):
        matrices(long(matrix_of(np.ones((1, 1001)))))
    completer = Completer.fit(matrix_of([[1, 2]]))
    for probes, message in (({"s00": 0}, "above zero"), ({"other": 1}, "no workload was")):
        with pytest.raises(InputError, match=message):
            completer.complete(probes)


def test_too_few_workloads_give_wide_intervals_marked_as_untested():
    cells = complete(long(matrix_of([[10, 20], [30, np.nan]]))).filter(measured=False)
    assert cells["calibrated"].to_list() == [False]
    assert cells["low"][0] < 40 and cells["high"][0] > 70


@settings(max_examples=20)
@given(
    arrays(
        float,
        st.tuples(st.integers(1, 6), st.integers(1, 5)),
        elements=st.sampled_from([np.nan, np.inf, 1.0, 1.0, 3.5, 1e-4, 1e6]),
    ),
    st.booleans(),
)
def test_any_small_matrix_is_completed(values, interference):
    values[0, 0] = 2
    matrix = matrix_of(values, "interference" if interference else "platform")
    if interference:
        matrix = replace(matrix, settings=[f"w{n:03}" for n in range(values.shape[1])])
    cells = complete(long(matrix))
    assert cells.select((pl.col("low") <= pl.col("value")).all()).item()
    assert cells.select((pl.col("value") <= pl.col("high")).all()).item()
    assert cells["value"].min() > 0 and not cells["high"].is_nan().any()
    assert cells["cannot_run"].is_between(0, 1).all()
    kept = cells.filter("measured").select("workload", "axis", "setting", "value")
    assert kept.rows() == long(matrix).rows()


def test_two_probes_beat_svd_on_real_training_jobs(real_data):
    table = pl.read_csv(real_data / "matrices" / "gavel_scale_out.csv", infer_schema_length=None)
    tried = cross_validate(TrainingMatrix.of(matrices(table)["scale_out"]), "auto", [2])
    assert mean_error(tried.filter(model="kin")) < 0.9 * mean_error(tried.filter(model="svd"))


def test_reading_every_row_of_a_tall_matrix_takes_little_time():
    matrix, began = matrix_of(np.ones((50_000, 2))), time.process_time()
    assert all(len(matrix.measured(name)) == 2 for name in matrix.workloads)
    assert time.process_time() - began < 5


def test_rows_completed_together_are_as_when_completed_alone():
    completer, new = Completer.fit(kinds(24), probes=[0, 2, 4]), kinds(30, seed=1)
    table = np.where(np.random.default_rng(0).random(new.values.shape) < 0.2, new.values, np.nan)
    names = [f"new{number}" for number in range(30)]
    for values, row in zip(table, completer.complete_rows(table, names), strict=True):
        assert row.bound(0.9) == pytest.approx(completer.complete_values(values).bound(0.9))


def test_the_first_two_probes_are_chosen_together():
    # The middle is the best single probe, but only the two ends fix both level and slope.
    rng, places = np.random.default_rng(0), np.linspace(-1, 1, 7)
    logs = rng.normal(size=(40, 1)) + rng.normal(0, 0.4, (40, 1)) * places
    completer = Completer.fit(matrix_of(np.exp(logs + rng.normal(0, 0.05, logs.shape))), probes=[2])
    low, high = sorted(completer.advise())
    assert low in ("s00", "s01") and high in ("s05", "s06")
