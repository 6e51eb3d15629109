"""What the models make of a problem's structure, on matrices whose truth is known."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from slackwater.predictors.completion.blending import blend, choose_weights
from slackwater.predictors.completion.completer import Completer
from slackwater.predictors.completion.interference import Interference, both_ways
from slackwater.predictors.completion.matrix import Matrix
from slackwater.predictors.completion.models import MODELS
from slackwater.predictors.completion.names import family
from slackwater.predictors.completion.next_runs import next_runs
from slackwater.predictors.completion.performance import PerformanceModel
from slackwater.predictors.completion.training_matrix import TrainingMatrix
from slackwater.predictors.completion.traits import with_traits


def named(count):
    return [f"w{number:03}" for number in range(count)]


def square(values):
    return Matrix("interference", named(len(values)), named(len(values)), values)


def products(count, seed=0, noise=0.01):
    """Slowdowns of sensitivity x pressure, where the sensitive are also the noisy."""
    rng = np.random.default_rng(seed)
    sensitivity = rng.uniform(0, 1, count)
    pressure = sensitivity + rng.normal(0, 0.05, count)
    return (1 + np.outer(sensitivity, pressure)) * rng.lognormal(0, noise, (count, count))


def error(estimates, truth):
    return np.abs(estimates / truth - 1).mean()


def filled(matrix, model):
    rows = both_ways(matrix, everyone=True) if matrix.axis == "interference" else matrix
    return np.exp(MODELS.get(model).fill(TrainingMatrix(rows))[0][:, : len(matrix.settings)])


def test_factors_find_sensitivity_times_pressure_in_a_sparse_matrix():
    truth = products(20)
    shown = np.random.default_rng(1).random(truth.shape) < 0.25
    sparse = square(np.where(shown, truth, np.nan))
    ours, svd, average = (error(filled(sparse, m), truth) for m in ("factors", "svd", "average"))
    assert ours < 0.02 and ours < 0.7 * min(svd, average)


def test_what_a_workload_causes_tells_what_it_suffers():
    truth = products(20)
    values, frailest = truth.copy(), truth.mean(axis=1).argmax()
    values[frailest] = np.nan
    assert error(filled(square(values), "factors")[frailest], truth[frailest]) < 0.06


def test_a_size_that_few_ran_follows_the_curve():
    rng, nodes = np.random.default_rng(0), np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32])
    serial = rng.uniform(0.02, 0.1, (12, 1))
    truth = rng.lognormal(5, 1, (12, 1)) * (serial + (1 - serial) / nodes)
    values = np.where(nodes == 24, np.nan, truth)
    curve = Matrix("scale_out", named(12), list(map(str, nodes)), values)
    assert error(filled(curve, "factors")[:, 8], truth[:, 8]) < 0.1
    assert error(filled(replace(curve, axis="platform"), "factors")[:, 8], truth[:, 8]) > 0.3


def test_one_axis_informs_another_and_survives_the_bundle():
    rng, kind = np.random.default_rng(0), np.arange(20) % 2
    platform = np.array([[1, 3, 1], [3, 1, 1]])[kind] * rng.lognormal(3, 1, (20, 1))
    truth = (1 + np.outer(kind, kind)) * rng.lognormal(0, 0.01, (20, 20))
    values = truth.copy()
    values[18:], values[:, 18:] = np.nan, np.nan
    plain = {
        "platform": Matrix("platform", named(20), ["a", "b", "c"], platform),
        "interference": square(values),
    }
    matrix = with_traits(plain)["interference"]
    completer = Completer.fit(both_ways(matrix), probes=[0])
    model = PerformanceModel({"interference": matrix}, {"interference": completer})
    for loaded in (model, PerformanceModel.from_arrays(model.to_arrays())):
        for row in (18, 19):
            assert error(loaded.row("interference", f"w0{row}").value, truth[row, :18]) < 0.05


@pytest.mark.parametrize("model", ["auto", "gaussian", "mixture"])
def test_probes_within_what_was_seen_give_no_estimate_far_outside_it(model):
    # The first two settings always agree but for a trifle, which the third follows steeply.
    rng = np.random.default_rng(0)
    level, trifle = rng.normal(6, 0.3, (2, 16))
    logs = np.column_stack([level, level + (trifle - 6) / 10, level + trifle - 6])
    matrix = Matrix("platform", named(16), ["a", "b", "c"], np.exp(logs))
    probes = {"a": matrix.values[:, 0].min(), "b": matrix.values[:, 1].max()}
    estimate = Completer.fit(matrix, model, [2]).complete(probes).value[2]
    assert estimate < 1.25 * matrix.values[:, 2].max()


def test_a_new_family_gets_the_intervals_of_new_families():
    rng = np.random.default_rng(0)
    logs = np.repeat(rng.normal(0, 0.4, (30, 8)), 3, axis=0) + rng.normal(0, 0.01, (90, 8))
    names = [f"f{row // 3}x/{'abc'[row % 3]}{row}" for row in range(90)]
    matrix = Matrix("platform", names, [*"stuvwxyz"], np.exp(logs))
    completer = Completer.fit(matrix.take(np.arange(36)), probes=[2])

    def covered(model):
        inside = []
        for name, values in zip(names[36:], matrix.values[36:], strict=True):
            low, high = model.complete({"s": values[0], "t": values[1]}, name).interval()
            inside += ((low <= values) & (values <= high))[2:].tolist()
        return np.mean(inside)

    assert covered(completer) > 0.78 and covered(replace(completer, new_families={})) < 0.6
    twin = completer.complete(dict(zip("st", matrix.values[0], strict=False)), "f0x/new")
    assert (twin.interval()[1] < 1.2 * matrix.values[0]).all()
    assert [*map(family, ["a/b.c", "bt.D.64", "web-01", ".x"])] == ["a", "bt", "web", ".x"]


def test_chances_of_not_running_are_calibrated():
    rng, found, happened = np.random.default_rng(0), [], []
    for _ in range(4):
        memory = rng.uniform(0, 1, 70)
        truth = np.where(np.add.outer(memory, memory) > 1.4, np.inf, products(70))
        model = Interference.fit(square(truth[:30, :30]), "average", probes=[4])
        for row in truth[30:]:
            probes = {model.co_runners[at]: row[at] for at in rng.choice(30, 2, replace=False)}
            found.append(model.profile("new", probes).suffers.fails)
            happened.append(np.isinf(row[:30]))
    chances, failed = np.array(found), np.array(happened)
    for low, high in ((0, 0.1), (0.1, 0.5), (0.5, 1)):
        band = (low < chances) & (chances < high)
        assert failed[band].mean() == pytest.approx(chances[band].mean(), abs=0.12)
    assert (chances[failed] > 0.1).mean() > 0.85


def test_two_newcomers_that_ran_beside_every_reference_are_still_in_doubt():
    truth = products(12, noise=0.03)
    model = Interference.fit(square(truth[:10, :10]), probes=[16])
    one, other = (
        model.profile(
            "new", *(dict(zip(named(10), v, strict=False)) for v in (truth[n], truth.T[n]))
        )
        for n in (10, 11)
    )
    assert model.slowdown(one, other, 0.95) > 1.04 * model.slowdown(one, other)


def test_a_blend_cancels_opposite_errors_and_shows_disagreement():
    errors = {"high": np.full(9, 0.1), "low": np.full(9, -0.1), "wild": np.full(9, 3.0)}
    assert choose_weights(errors, "wild") == {"high": 0.5, "low": 0.5}
    centre, spread = blend([0.5, 0.5], [(np.array([c]), np.array([4.0])) for c in (0.0, 6.0)])
    assert (centre.item(), spread.item()) == (3, 5)


def test_the_next_runs_go_to_the_least_known_workload_and_then_stop_paying():
    values = products(16)
    values[np.add.outer(range(16), range(16)) % 5 == 0] = np.nan
    values[7], values[:, 7] = np.nan, np.nan
    runs = list(next_runs(square(values), tolerance=0.03))
    assert "w007" in (runs[0].workload, runs[0].setting) and runs[0].pays
    assert len({frozenset((run.workload, run.setting)) for run in runs}) == len(runs)
    assert len(runs) == np.isnan(values)[np.triu_indices(16)].sum()
    assert 3 <= sum(run.pays for run in runs) <= 6
    dear = next_runs(square(values), 0.03, lambda *pair: 1e6 if "w007" in pair else 1)
    assert all("w007" not in (run.workload, run.setting) for run in islice(dear, 5))


def test_an_earlier_versions_arrays_still_answer():
    index = (
        '{"platform": {"workloads": ["a"], "settings": ["x", "y"], "unit": null, "grades": '
        f'[{{"probes": 1, "model": "kin", "errors": {[*range(-6, 7)]}, "tested": true}}]}}}}'
    )
    prior = {
        "mean": [0.0, 1.0],
        "covariance": [[1e-4, 1e-4], [1e-4, 1.01e-4]],
        "anchors": [[0.0, 0.0]],
        "neighbours": np.zeros((1, 0), int),
        "levels": [[0.0, 0.0]],
        "layers": [[1.0, 0, 0]],
        "name_weight": 4.0,
    }
    arrays = {f"platform.kin.{name}": np.array(value) for name, value in prior.items()}
    arrays |= {"platform.values": np.exp([[0.0, 1.0]])}
    model = PerformanceModel.from_arrays(
        arrays | {"index": np.frombuffer(index.encode(), np.uint8)}
    )
    assert model.row("platform", "new", {"x": 2}).value == pytest.approx([2, 2 * np.e], rel=0.01)
