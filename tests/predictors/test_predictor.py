import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from arrival_cases import synthetic, trained
from bundles import train

from slackwater.bundle.predictor import MODELS_FILE, Predictor
from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.units import HOUR
from slackwater.features.arrivals.jobs import encode
from slackwater.features.arrivals.targets import TARGETS

NOW = synthetic()["ended"].max() + timedelta(hours=1)
JOB = {"tenant": "stranger", "name": "nightly", "submitted": NOW, "cpu_request": 4}


@pytest.fixture
def bundle(tmp_path):
    trained().save(tmp_path / "bundle")
    return tmp_path / "bundle"


def run_jobs(predictor, run_s, count, first=0, **labels):
    for number in range(first, first + count):
        at = NOW.timestamp() + number * run_s
        predictor.submitted(**JOB | {"workload": f"n{number}", "submitted": at})
        predictor.started(f"n{number}", at)
        predictor.ended(f"n{number}", at + run_s, **labels)
    return JOB | {"submitted": at + run_s}


def test_a_loaded_bundle_answers_as_the_trained_predictor(bundle):
    loaded, jobs = Predictor.load(bundle), synthetic().tail(20).with_columns(submitted=NOW)
    assert set(loaded.targets) == set(TARGETS)
    singly = [trained().predict(**job) for job in jobs.to_dicts()]
    assert list(map(repr, loaded.predict_batch(jobs))) == list(map(repr, singly))


def test_it_learns_a_new_tenant_from_events_and_can_be_saved_again(bundle):
    # With limits to go by, so small a trace would teach the model to ignore a tenant's history.
    slow = train(synthetic().drop("time_limit_s", "category"))
    quick = slow.copy()
    job = run_jobs(slow, 5 * HOUR, 8, cpu_p95=3.9, cpu_mean=3.5, workload_class="interactive")
    answer = slow.predict(**job)
    other = quick.predict(
        **run_jobs(quick, 100, 8, cpu_p95=0.2, workload_class="delay-insensitive")
    )
    assert (answer.lifetime.bucket, other.lifetime.bucket) == (2, 0)
    assert (answer.cpu_p95.upper_edge, other.cpu_p95.upper_edge) == (1, 0.25)
    assert (answer.workload_class.bucket, other.workload_class.bucket) == (1, 0)
    slow.save(bundle)
    assert repr(Predictor.load(bundle).predict(**job)) == repr(answer)


def test_it_knows_the_jobs_in_flight_at_export(bundle):
    predictor = Predictor.load(bundle)
    running = synthetic().filter(censored := synthetic()["ended"].is_null())["workload"][0]
    assert predictor.remaining(running, NOW).q90 > 0
    assert predictor.remaining(synthetic().filter(~censored)["workload"][0], NOW) is None
    predictor.ended(running, NOW)
    assert predictor.remaining(running, NOW) is None


def test_a_forgotten_job_leaves_the_flight_and_teaches_nothing():
    predictor, at = trained(), NOW.timestamp()
    predictor.submitted(workload="a", **JOB)
    assert predictor.in_flight("a") == (at, None) and predictor.workloads_in_flight[-1] == "a"
    predictor.started("a", at + 5)
    assert predictor.in_flight("a") == (at, at + 5)
    predictor.forget("a", at + HOUR)
    assert predictor.in_flight("a") is None
    store = predictor._tracker.histories["lifetime"]
    seen = dict(zip(store.feature_names, store.describe(encode(JOB)), strict=True))
    assert seen["tenant.count"] == seen["tenant.running"] == 0


def test_unknown_and_repeated_events_change_nothing():
    once, noisy = trained(), trained()
    for predictor in (once, noisy, noisy):
        predictor.submitted(workload="a", **JOB)
        predictor.started("a", NOW)
    noisy.started("nobody", NOW)
    noisy.ended("nobody", NOW)
    assert repr(noisy.predict(**JOB)) == repr(once.predict(**JOB))


def test_what_is_not_known_at_submission_is_not_used():
    hindsight = {"started": NOW, "ended": NOW, "outcome": "failed", "cpu_p95": 4.0}
    naive = JOB | {"submitted": NOW.replace(tzinfo=None)}
    assert repr(trained().predict(**naive, **hindsight)) == repr(trained().predict(**JOB))


def test_threads_lose_no_event():
    predictor = trained()

    def work(thread):
        for number in range(200):
            predictor.submitted(workload=f"{thread}-{number}", **JOB)
            assert predictor.predict(**JOB).lifetime.q50 > 0
            predictor.started(f"{thread}-{number}", NOW)
            predictor.ended(f"{thread}-{number}", NOW + timedelta(minutes=1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    in_turn, predictor = predictor, trained()
    for thread in range(4):
        work(thread)
    assert in_turn.predict(**JOB).lifetime.q50 == pytest.approx(
        predictor.predict(**JOB).lifetime.q50
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tennant": "a"}, "no column tennant"),
        ({"submitted": None}, "needs `submitted`"),
        ({"submitted": "noon"}, "not a time"),
        ({"cpu_request": "4"}, "must be a number"),
    ],
)
def test_a_bad_job_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        trained().predict(**JOB | change)


def edit_manifest(bundle, **changes):
    path = bundle / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda b: (b / MODELS_FILE).write_bytes(b"x"), "wrong checksum"),
        (lambda b: (b / MODELS_FILE).unlink(), "export it again"),
        (lambda b: (b / "manifest.json").unlink(), "not a bundle"),
        (lambda b: (b / "manifest.json").write_text("{"), "not JSON"),
        (lambda b: edit_manifest(b, version=3), "version 3.*upgrade"),
        (lambda b: edit_manifest(b, files=[]), "is damaged"),
        (lambda b: edit_manifest(b, files={"../other.npz": {}}), "is damaged"),
    ],
)
def test_a_damaged_or_newer_bundle_is_refused(bundle, damage, cause):
    damage(bundle)
    with pytest.raises(InputError, match=cause):
        Predictor.load(bundle)


def test_a_model_that_answers_otherwise_than_trained_is_refused(bundle):
    predictor = trained()
    model = predictor._models["lifetime"]
    predictor._models["lifetime"] = replace(
        model, trees=model.trees._replace(base=model.trees.base + 0.1)
    )
    predictor.save(bundle)
    with pytest.raises(InputError, match="does not answer as it was trained"):
        Predictor.load(bundle)


def test_saving_never_removes_someone_elses_files(bundle):
    (bundle / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        trained().save(bundle)
    assert (bundle / "notes.txt").read_text() == "mine"
    with pytest.raises(NotApplicable, match="no part 'notes'"):
        Predictor.load(bundle).part("notes")


def test_the_client_imports_nothing_heavy(bundle):
    script = (
        "import sys; from slackwater import Predictor;"
        "answer = Predictor.load(sys.argv[1]).predict(submitted=0); repr(answer);"
        "print({'dagster', 'duckdb', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, bundle], text=True) == "set()\n"
