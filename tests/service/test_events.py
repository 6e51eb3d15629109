"""Events and bundles come and go, and nothing that was acknowledged is lost or counted twice."""

import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import polars as pl
import pytest
from arrival_cases import table
from servers.programs import wait_until
from service.made_up import DAY, END_S, command, life_of

import slackwater
from slackwater.bundle.format import MANIFEST, manifest_of, read_bundle, write_bundle
from slackwater.serving.journal import Journal, journal_path

NEW = {"tenant": "eve", "name": "sweep", "cpu_request": 2, "time_limit_s": DAY}


def sweeps(first, stop):
    lives = (life_of(f"s{n}", END_S - DAY + 100 * n, 30, **NEW) for n in range(first, stop))
    return list(itertools.chain(*lives))


def asked(http):
    return http.post("/v1/predict", json=NEW | {"submitted": END_S}).raise_for_status().json()


def twin_answer(bundle, events):
    """From a predictor that is told of these events directly."""
    predictor = slackwater.Predictor.load(bundle)
    for event in events:
        if event["event"] == "submitted":
            predictor.submitted(workload=event["workload"], submitted=event["time"], **NEW)
        else:
            getattr(predictor, event["event"])(event["workload"], event["time"])
    return predictor.predict(submitted=END_S, **NEW).lifetime.probabilities


def probabilities(http):
    return http.server.service.bundle.predictor.predict(
        submitted=END_S, **NEW
    ).lifetime.probabilities


def republish(bundle, **about):
    files, old = read_bundle(bundle)
    write_bundle(bundle, files | {MANIFEST: manifest_of(files, old | about)})


def test_events_teach_once_however_often_they_are_sent(jobs, serve):
    http = serve(jobs / "bundle")
    assert http.post("/v1/events", json=sweeps(0, 10)).json() == {"stored": 30, "ignored": []}
    again = http.post("/v1/events", json=sweeps(5, 12)).json()
    assert again["stored"] == 6 and {e["reason"] for e in again["ignored"]} == {
        "it is known already"
    }
    assert probabilities(http) == twin_answer(jobs / "bundle", sweeps(0, 12))
    assert asked(http)["lifetime"]["label"] == "up to 15 min"
    assert slackwater.predict(NEW | {"submitted": END_S}, bundle=jobs / "bundle") == asked(http)


def test_an_event_that_does_not_follow_is_reported(jobs, serve):
    kinds = ["ended", "submitted", "submitted", "started", "started", "ended", "ended", "submitted"]
    events = [
        {"event": kind, "workload": "a", "time": END_S - 9 + n} for n, kind in enumerate(kinds)
    ]
    answer = serve(jobs / "bundle").post("/v1/events", json=events).json()
    assert [each["index"] for each in answer["ignored"]] == [0, 2, 4, 6]


def test_acknowledged_events_survive_a_kill(jobs, serve):
    acknowledged = []
    with command(jobs / "log", "--bundle", jobs / "bundle") as (process, http):
        with suppress(httpx.TransportError):
            for number in itertools.count():
                http.post("/v1/events", json=sweeps(number, number + 1)).raise_for_status()
                acknowledged += sweeps(number, number + 1)
                if number == 20:
                    threading.Timer(0.01, process.kill).start()
        assert process.wait() == -9
    with closing(Journal(journal_path(jobs / "bundle"))) as journal:
        stored = journal.last_number()
    assert stored - len(acknowledged) in (0, 3)
    assert probabilities(serve(jobs / "bundle")) == twin_answer(
        jobs / "bundle", sweeps(0, stored // 3)
    )


def test_the_next_export_learns_and_nothing_is_told_twice(jobs, serve):
    http, events = serve(jobs / "bundle"), sweeps(0, 8)
    old_end = {"event": "ended", "workload": "599", "time": END_S - DAY, "outcome": "TIMEOUT"}
    assert http.post("/v1/events", json=[old_end, *events[:-1]]).json()["stored"] == 24
    slackwater.export(jobs / "next", home=jobs / "home", events=journal_path(jobs / "bundle"))
    rows = slackwater.sql("FROM workloads", home=jobs / "home")
    assert len(rows) == 608 and rows.filter(pl.col("ended").is_null())["workload"].item() == "s7"
    assert rows.filter(workload="599").select("tenant", "outcome").row(0) == ("root", "TIMEOUT")
    assert (
        slackwater.Predictor.load(jobs / "next").predict(submitted=END_S, **NEW).lifetime.q50 < 900
    )

    # These come between the export and the reload, and some are older than the bundle's end.
    late = [events[-1], *life_of("late", END_S - DAY - 500, 40, **NEW)]
    http.post("/v1/events", json=late).raise_for_status()
    files, about = read_bundle(jobs / "next")
    write_bundle(jobs / "bundle", files | {MANIFEST: manifest_of(files, about)})
    http.post("/v1/reload").raise_for_status()
    expected = twin_answer(jobs / "next", late)
    assert probabilities(http) == expected == probabilities(serve(jobs / "bundle"))

    for _ in range(2):
        slackwater.export(jobs / "bundle", home=jobs / "home")
        counts = "SELECT count(*), count(ended), (SELECT count(*) FROM sources) FROM workloads"
        assert slackwater.sql(counts, home=jobs / "home").row(0) == (609, 609, 3)


def test_a_home_is_served_and_the_schedulers_own_log_comes_first(jobs, serve):
    http = serve(home=jobs / "home")
    http.post("/v1/events", json=sweeps(0, 2)).raise_for_status()
    logged = table([END_S - DAY], 35, 10, tenant="eve").with_columns(workload=pl.lit("s0"))
    slackwater.ingest(logged, home=jobs / "home", trace="t")
    first = http.get("/v1/status").json()["bundle"]
    slackwater.export(jobs / "elsewhere", home=jobs / "home")
    query = "SELECT epoch(ended - started) FROM workloads WHERE tenant = 'eve' ORDER BY workload"
    assert slackwater.sql(query, home=jobs / "home").to_series().to_list() == [35, 30]
    wait_until(lambda: http.get("/v1/status").json()["bundle"] != first, "the new bundle")
    assert probabilities(http) == twin_answer(jobs / "elsewhere", [])


def test_a_bundle_of_another_trace_gets_none_of_the_events(jobs, serve):
    http = serve(jobs / "bundle")
    http.post("/v1/events", json=sweeps(0, 5)).raise_for_status()
    republish(jobs / "bundle", trace="other")
    assert http.post("/v1/reload").json()["trace"] == "other"
    assert probabilities(http) == twin_answer(jobs / "bundle", [])


def test_no_request_or_event_is_dropped_by_a_reload(jobs, serve):
    http, done = serve(jobs / "bundle"), threading.Event()

    def keep_asking():
        for number in itertools.count():
            if done.is_set():
                return number
            assert http.post("/v1/events", json=sweeps(number, number + 1)).json()["stored"] == 3
            assert asked(http)

    with ThreadPoolExecutor() as pool:
        client = pool.submit(keep_asking)
        try:
            for number in range(3):
                republish(jobs / "bundle", credit=str(number))
                http.post("/v1/reload").raise_for_status()
        finally:
            done.set()
    assert http.server.service.loads["loaded"] == 3 and client.result() > 0
    assert probabilities(http) == twin_answer(jobs / "bundle", sweeps(0, client.result()))


def _cut_short(bundle):
    (bundle / "arrival_models.npz").write_bytes(b"PK")


def _wrongly_written(bundle):
    files, about = read_bundle(bundle)
    files["arrival_history.npz"] = b"no archive"
    write_bundle(bundle, files | {MANIFEST: manifest_of(files, about)})


@pytest.mark.parametrize("damage", [_cut_short, _wrongly_written, shutil.rmtree])
def test_a_damaged_bundle_is_refused_until_it_is_mended(jobs, exported_jobs, serve, damage):
    http = serve(jobs / "bundle")
    before = asked(http)
    damage(jobs / "bundle")
    assert "bundle" in wait_until(lambda: http.get("/v1/status").json()["refused"], "a refusal")
    assert http.post("/v1/reload").status_code == 422
    assert asked(http) == before and "slackwater_bundle_refused 1" in http.get("/metrics").text
    shutil.copytree(exported_jobs / "bundle", jobs / "bundle", dirs_exist_ok=True)
    wait_until(lambda: not http.get("/v1/status").json()["refused"], "the mended bundle")


def test_a_full_disk_refuses_events_and_learns_nothing(jobs, serve):
    http = serve(jobs / "bundle")
    before, database = asked(http), http.server.service._journal._db
    database.execute("PRAGMA max_page_count = 1")
    assert http.post("/v1/events", json=sweeps(0, 300)).status_code == 503
    assert asked(http) == before
    database.execute("PRAGMA max_page_count = 10000")
    assert http.post("/v1/events", json=sweeps(0, 300)).json()["stored"] == 900
