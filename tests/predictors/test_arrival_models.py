import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from arrival_cases import synthetic, table, trained
from bundles import train
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import logistic

from slackwater.core.backtest.metrics import buckets
from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.units import DAY, HOUR
from slackwater.features.arrivals.targets import LIFETIME, TARGETS
from slackwater.features.arrivals.training_set import TrainingSetBuilder
from slackwater.predictors.arrivals import mixture, network, training
from slackwater.predictors.arrivals.backtest import backtest
from slackwater.predictors.arrivals.distribution import Distribution
from slackwater.predictors.arrivals.estimate import Lifetime
from slackwater.predictors.arrivals.parameters import PARAMS
from slackwater.predictors.arrivals.training import split, train_target

LATER = synthetic()["submitted"].max()
JOBS = synthetic().with_columns(submitted=LATER).to_dicts()


@given(st.sampled_from(JOBS), st.sampled_from(list(TARGETS)), st.floats(0.01, 0.99))
def test_every_estimate_is_a_distribution(job, target, level):
    estimate = trained().predict(**job).get(target)
    assert min(estimate.probabilities) >= 0 and sum(estimate.probabilities) == pytest.approx(1)
    assert estimate.reliable == (estimate.confidence >= 0.6)
    if target == "workload_class":
        with pytest.raises(NotApplicable, match="no quantiles"):
            estimate.quantile(level)
    else:
        assert 0 <= estimate.quantile(level * 0.99) <= estimate.quantile(level) < math.inf
        if estimate.confidence > 0.5:
            assert np.searchsorted(TARGETS[target].edges, estimate.q50) == estimate.bucket


def test_quantiles_and_remaining_time_of_a_known_distribution():
    # Half end within a minute, and the rest between 13 and 17 hours.
    over = [1.0 if cut < 60 else 0.5 if cut <= 13 * HOUR else 1e-9 for cut in LIFETIME.cuts]
    lifetime = Lifetime(LIFETIME, Distribution(LIFETIME.cuts, over), 0.6)
    assert lifetime.probabilities == pytest.approx((0.5, 0, 0.5, 0), abs=1e-6)
    assert not lifetime.reliable
    middle = math.sqrt(13 * 17) * HOUR
    assert lifetime.quantile(0.75) == pytest.approx(middle, rel=1e-4)
    assert lifetime.time_limit(0.25) == math.ceil(middle / 60) * 60
    left = lifetime.remaining(HOUR)
    assert (left.bucket, left.reliable) == (2, True)
    assert left.q50 == pytest.approx(middle - HOUR, rel=1e-4)
    assert left.remaining(HOUR).q50 == pytest.approx(middle - 2 * HOUR, rel=1e-4)
    assert lifetime.remaining(100 * DAY).q50 == pytest.approx(100 * DAY)
    for wrong in (lambda: lifetime.time_limit(5), lambda: lifetime.remaining(-1)):
        with pytest.raises(InputError):
            wrong()


def test_an_enforced_limit_bounds_the_answer_until_it_is_outrun():
    lifetime = trained().predict(submitted=LATER, time_limit_s=600).lifetime
    assert lifetime.q99 <= 602 and lifetime.probabilities[0] == 1
    assert lifetime.remaining(700).q90 > 0


def test_a_deployment_is_at_least_what_it_has_asked_for():
    predictor, vm = trained(), {"submitted": LATER, "deployment": "new", "cpu_request": 10}
    for number in range(10):
        predictor.submitted(workload=f"vm{number}", **vm)
    answer = predictor.predict(**vm)
    assert answer.deployment_vms.quantile(0.01) >= 11
    assert answer.deployment_cores.quantile(0.01) >= 110
    assert answer.deployment_cores.bucket == 3


def test_drivers_name_what_decides_the_answer():
    sizes = np.random.default_rng(0).choice([1.0, 64.0], 500)
    tenants = [f"u{number}" for number in range(500)]
    jobs = table(np.arange(500) * HOUR, sizes * 200, cpu_request=sizes, tenant=tenants)
    answer = train(jobs).predict(submitted=500 * HOUR, tenant="new", cpu_request=64)
    assert answer.lifetime.bucket == 2 and answer.lifetime.confidence > 0.9
    strongest = answer.drivers(count=1)[0]
    assert strongest.feature.startswith(("cpu_request", "everyone.")) and strongest.effect > 0.03
    with pytest.raises(InputError, match="no model for 'cpu_mean'"):
        answer.drivers("cpu_mean")


def test_the_backtest_beats_the_rule_and_its_model_knows_no_future():
    jobs = synthetic(3000)
    examples = next(iter(TrainingSetBuilder(jobs)))
    model = train_target(examples).held_out
    predictions, scores = backtest(model, examples, jobs)
    ours = dict(scores.filter(model="learned", slice="all")["metric", "value"].rows())
    assert (
        ours["accuracy"]
        > (predictions["last_similar_bucket"] == predictions["actual_bucket"]).mean()
    )
    assert ours["confidence"] == pytest.approx(ours["accuracy"], abs=0.08)
    assert 0.02 < ours["over_q90"] < 0.16

    test = split(examples)[2]
    unknown = examples.known >= test.submitted[0]
    scrambled = replace(examples, value=np.where(unknown, 1.0, examples.value))
    for seen, blind in zip(split(examples)[:2], split(scrambled)[:2], strict=True):
        assert np.array_equal(seen.value, blind.value)
    # The scored model's weights, calibration and use of the rule owe nothing to the test period.
    np.testing.assert_equal(train_target(scrambled).held_out.arrays(), model.arrays())


def test_where_the_rule_wins_it_is_used():
    # Every job is short until the test period, when each tenant settles on another bucket.
    row = np.arange(600)
    run_s = np.where(row < 480, 60, np.array([2000, 5000])[row % 2])
    predictor = train(table(row * 2 * HOUR, run_s, tenant=[f"u{n % 2}" for n in row]))
    assert predictor.rules == ("lifetime",)
    answers = [predictor.predict(submitted=1300 * HOUR, tenant=t).lifetime for t in ("u0", "u1")]
    assert [answer.bucket for answer in answers] == [1, 2]


@pytest.mark.parametrize(
    "jobs",
    [
        table([0], 5),
        table([0, 0, 0], 0),
        table(np.arange(3), 100).drop("started"),
        table(np.zeros(200), 50),
        table(np.arange(PARAMS.min_cases * 8), 1),
    ],
    ids=["one", "instant", "no-starts", "all-at-once", "minutes-long"],
)
def test_tiny_and_constant_tables_give_an_answer(jobs):
    answer = train(jobs).predict(submitted=DAY)
    assert answer.lifetime.bucket == 0 and math.isfinite(answer.lifetime.q90)
    assert answer.cpu_p95 is None
    assert len(jobs) > 3 or not answer.lifetime.reliable


@pytest.mark.parametrize("jobs", [table([], 1), table([0, 5], np.nan)], ids=["empty", "running"])
def test_nothing_to_learn_from_is_said(jobs):
    with pytest.raises(NotApplicable, match="ingest a job log"):
        train(jobs)


def test_the_networks_gradients_match_finite_differences():
    rng, rows, anchors = np.random.default_rng(0), 50, np.array([0, 1, mixture.FREE])
    inputs = rng.normal(size=(rows, 6))
    passed, tried = rng.random((rows, 4)) < 0.5, rng.random((rows, 4)) < 0.7
    seen, censored = rng.uniform(3, 6, rows), rng.random(rows) < 0.3
    at = np.column_stack([rng.uniform(3, 6, (rows, 2)), np.zeros(rows)])
    at[::3, 0] = np.nan
    start = network._initial_layers(6, np.zeros(4 + 9), rng)
    layers = [layer + rng.normal(0, 0.1, layer.shape) for layer in start]
    kept = network._dropout((rows, PARAMS.hidden[0]), PARAMS.dropout, rng)
    labels = [passed, tried, at, seen, censored]
    gradients = network._gradients(layers, inputs, kept, anchors, labels)

    def loss():
        """Cross-entropy at the cuts that were tried, and the mixture's censored likelihood."""
        values = inputs
        for layer, mask in zip(layers[:2], (kept, 1), strict=True):
            values = np.maximum(values @ layer[:-1] + layer[-1], 0) * mask
        logits, gates, shifts, scales = np.hsplit(
            values @ layers[2][:-1] + layers[2][-1], [4, 7, 10]
        )
        weights = np.exp(gates) * ~np.isnan(at)
        curves = logistic(np.nan_to_num(at) + [0.1, 0.1, 1] * shifts, 0.02 + np.exp(scales))
        each = np.where(censored[:, None], curves.sf(seen[:, None]), curves.pdf(seen[:, None]))
        mixed = -np.log((weights * each).sum(axis=1) / weights.sum(axis=1)).sum()
        cuts = np.logaddexp(0, np.where(passed, -logits, logits))[tried].sum()
        return (cuts + PARAMS.mixture_loss_weight * mixed) / rows

    parts = [part for layer in layers for part in (layer[:-1], layer[-1])]
    for part, gradient in zip(parts, gradients, strict=True):
        step = 1e-7 * rng.normal(size=part.shape)
        part += step
        above = loss()
        part -= 2 * step
        below = loss()
        part += step
        assert (above - below) / 2 == pytest.approx((gradient * step).sum(), rel=1e-4, abs=0)


def test_bucket_metrics_by_hand():
    actual, said = np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1])
    right, confidence = actual == said, np.array([0.95, 0.95, 0.55, 0.55])
    precision, recall = buckets.precision_recall(actual, said, range(3))
    assert (precision[1], recall[0]) == (0.5, 2 / 3)
    assert np.isnan([precision[2], recall[2]]).all()
    assert buckets.macro_f1(actual, said) == pytest.approx((0.8 + 2 / 3) / 2)
    assert buckets.group_accuracy(right, actual) == pytest.approx((2 / 3 + 1) / 2)
    assert buckets.calibration_error(right, confidence) == pytest.approx(0.05)
    assert buckets.accuracy_by_coverage(right, confidence, np.array([0.5, 1])).tolist() == [1, 0.75]
    assert buckets.typical_factor(np.array([10, 10, 10]), np.array([10, 5, 90])) == pytest.approx(2)


def test_real_jobs_are_predicted_better_than_by_the_rule(real_data):
    jobs = pl.read_parquet(real_data / "jobs" / "kth.parquet").head(8000)
    examples = next(iter(TrainingSetBuilder(jobs)))
    predictions, _ = backtest(training.fit_model(split(examples)[0]), examples, jobs)
    wrong = predictions.select(pl.col("bucket", "last_similar_bucket") != pl.col("actual_bucket"))
    assert wrong["bucket"].sum() < 0.95 * wrong["last_similar_bucket"].sum()
