"""Run-time answers when a tenant repeats itself, and when it stops doing so."""

from functools import cache

import numpy as np
import pytest
from arrival_cases import events_of, table
from bundles import bundle_of

from slackwater.bundle.predictor import Predictor
from slackwater.core.units import DAY, HOUR

RUN_S = np.array([45, 1500, 2.5 * HOUR, 5 * HOUR, 7.3 * HOUR, 14 * HOUR])
NOW = 2000 * HOUR + DAY


@cache
def _steady():
    """Each tenant's jobs take its own time, within a percent. No job has ever failed."""
    rng = np.random.default_rng(0)
    tenants = rng.integers(len(RUN_S), size=2000)
    run_s = RUN_S[tenants] * rng.uniform(0.99, 1.01, 2000)
    jobs = table(np.arange(2000) * HOUR, run_s, tenant=tenants.astype(str))
    return bundle_of(workloads=jobs).predictor(["lifetime"])


def burst(predictor, failing, count=600, gap_s=20, ask=True):
    """Tenant 3's new jobs, some of which fail at once. Gives confidences, and if right."""
    run_s = np.where(np.random.default_rng(1).random(count) < failing, 5, RUN_S[3])
    jobs, answers = table(NOW + gap_s * np.arange(count), run_s, tenant="3"), []
    for now, event, row, job in events_of(jobs):
        if now > jobs["submitted"][-1]:
            break
        if event != "submitted":
            getattr(predictor, event)(job["workload"], now)
            continue
        if ask:
            lifetime = predictor.predict(**job).lifetime
            answers.append((lifetime.confidence, lifetime.bucket == (2 if run_s[row] > 5 else 0)))
        predictor.submitted(**job)
    return np.array(answers).T


@pytest.mark.parametrize("tenant", range(len(RUN_S)))
def test_a_job_that_repeats_is_predicted_more_finely_than_the_cuts(tenant):
    lifetime = _steady().predict(submitted=NOW, tenant=str(tenant)).lifetime
    assert lifetime.q50 == pytest.approx(RUN_S[tenant], rel=0.03)


@pytest.mark.parametrize("failing", [0, 0.5, 0.8, 1])
def test_confidence_holds_through_a_burst_of_failures(failing):
    confidence, right = burst(_steady().copy(), failing)
    assert confidence[0] > 0.95
    # It takes a quarter of an hour to see that the others are not merely slower to fail.
    assert -0.15 < confidence[100:].mean() - right[100:].mean() < 0.1
    assert failing < 1 or right[30:].all()


def test_a_burst_leaves_other_tenants_alone_and_is_saved(tmp_path):
    predictor, now = _steady().copy(), NOW + 2000
    burst(predictor, 0.5, count=100)
    predictor.save(tmp_path / "b")
    for client in (predictor, Predictor.load(tmp_path / "b")):
        changed, other = (client.predict(submitted=now, tenant=t).lifetime for t in "34")
        assert changed.confidence < 0.75 and other.confidence > 0.9


def test_what_is_learned_does_not_depend_on_what_was_asked():
    asked, silent = _steady().copy(), _steady().copy()
    burst(asked, 0.5, count=100)
    burst(silent, 0.5, count=100, ask=False)
    job = {"submitted": NOW + 2000, "tenant": "3"}
    early, same = asked.predict(**job), silent.predict(**job).lifetime.probabilities
    for (
        workload
    ) in asked.workloads_in_flight:  # an answer that is read late is not changed by these
        asked.ended(workload, NOW + 2001)
    assert early.lifetime.probabilities == same
