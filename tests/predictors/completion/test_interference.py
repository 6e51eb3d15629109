import numpy as np
import polars as pl
import pytest

from slackwater.core.errors import InputError, NotApplicable
from slackwater.predictors.completion.anti_affinity import measured_mask, pairs_to_keep_apart
from slackwater.predictors.completion.interference import Interference
from slackwater.predictors.completion.matrix import matrices

# Each kind's sensitivity, its pressure on others, and its memory, of which a host has 3.5.
KINDS = {"frail": (1, 0.05, 1), "bully": (0.05, 1, 1), "mild": (0.3, 0.3, 1), "huge": (0.6, 0.6, 2)}


def true_slowdown(victim, neighbour):
    (sensitivity, _, mine), (_, pressure, theirs) = KINDS[victim], KINDS[neighbour]
    return 1 + sensitivity * pressure if mine + theirs < 3.5 else np.inf


def table(cells):
    frame = pl.DataFrame(cells, ["workload", "setting", "value"], orient="row")
    return frame.with_columns(axis=pl.lit("interference"))


@pytest.fixture(scope="module")
def model():
    names, rng = (
        [(kind, f"{kind}-{n}") for kind in KINDS for n in range(4)],
        np.random.default_rng(0),
    )
    cells = [
        (one, other, true_slowdown(a, b) * rng.lognormal(0, 0.01))
        for a, one in names
        for b, other in names
    ]
    return Interference.fit(matrices(table(cells))["interference"], "mixture", [2, 4])


def newcomer(model, kind, beside=("mild", "huge")):
    suffers = {f"{other}-0": true_slowdown(kind, other) for other in beside}
    causes = {f"{other}-0": true_slowdown(other, kind) for other in beside}
    return model.profile("new", suffers, causes)


def test_what_a_newcomer_suffers_differs_from_what_it_causes(model):
    new, bully = newcomer(model, "frail"), model.profile("bully-2")
    assert model.slowdown(new, bully) == pytest.approx(2, rel=0.05)
    assert model.slowdown(bully, new) == pytest.approx(1, rel=0.05)
    assert model.slowdown(new, bully, confidence=0.9) > model.slowdown(new, bully)


def test_two_newcomers_meet_through_the_references(model):
    frail, bully = newcomer(model, "frail"), newcomer(model, "bully")
    assert model.slowdown(frail, bully) == pytest.approx(2, rel=0.07)
    assert model.slowdown(bully, frail) == pytest.approx(1, rel=0.07)


def test_one_failed_pair_foretells_the_others(model):
    new = newcomer(model, "huge")
    assert model.slowdown(new, model.profile("huge-3")) == np.inf
    assert model.slowdown(model.profile("huge-3"), new) == np.inf
    assert model.slowdown(new, model.profile("frail-3"), confidence=0.8) < 1.2


def test_a_workload_without_measurements_is_a_fallback(model):
    assert model.profile("stranger").suffers.fallback
    assert not model.profile("mild-1").suffers.fallback


def test_pairs_are_kept_apart_if_either_would_suffer():
    values = {"aa": 1.5, "ab": 1.1, "ba": 1.6, "ac": 1.2, "ca": 1, "bb": 1, "bc": np.inf, "cc": 1}
    measurements = table([(*pair, float(value)) for pair, value in values.items()])
    names, owners = ["a", "b", "c", "unmeasured", "replica"], [None, None, None, None, "a"]
    pairs = pairs_to_keep_apart(measurements, names, 1.2, aliases=owners)
    assert pairs.tolist() == [[0, 1], [0, 4], [1, 2], [1, 4]]
    assert pairs_to_keep_apart(measurements, names, 9).tolist() == [[1, 2]]
    assert measured_mask(measurements, names, owners).tolist() == [True, True, True, False, True]
    with pytest.raises(InputError, match="at least 1"):
        pairs_to_keep_apart(measurements, names, 0.2)
    with pytest.raises(NotApplicable, match="interference measurements"):
        pairs_to_keep_apart(measurements.clear(), names, 1.2)
