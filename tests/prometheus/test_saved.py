"""Saved answers and exports: the traps in Kubernetes' metrics."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus.made_up import (
    CPU,
    DAY,
    HOUR,
    MEMORY,
    MIB,
    START,
    as_answer,
    as_lines,
    container,
    deployed,
    killed,
    node,
    owned,
    scrapes,
    series,
)

import slackwater
from slackwater.core.errors import InputError
from slackwater.warehouse.prometheus import rollup
from slackwater.warehouse.prometheus.replicas import number_replicas

HOURLY = scrapes()
APP = {"pod": "web", "container": "app"}


@pytest.fixture(params=[as_answer, as_lines])
def saved(request, read):
    return lambda *found: read({"metrics.json": request.param(found)})


def replicas_by_step(readings):
    return readings.group_by("time").len().sort("time")["len"].to_list()


def test_a_pods_total_and_its_sandbox_are_not_containers(saved):
    trace = saved(
        series(MEMORY, HOURLY, 100 * MIB, **APP),
        series(MEMORY, HOURLY, MIB, pod="web", container="POD"),
        series(MEMORY, HOURLY, 101 * MIB, pod="web"),
    )
    assert trace.readings["memory"].to_list() == [100 * MIB] * 12
    assert (trace.done.rows_read, trace.done.rows_used, trace.done.rows_rejected) == (3, 1, 2)
    assert not trace.rejected["malformed"].any()


def test_two_scrapes_of_a_container_count_once(saved):
    twice = [
        s for r in "ab" for s in container("web", HOURLY + ord(r) % 7, requests=(1,), replica=r)
    ]
    readings = saved(*twice).readings
    assert readings["cpu"].to_list() == pytest.approx([0.5] * 12)
    assert set(readings["cpu_request"]) == {1}


def test_equal_names_in_other_namespaces_or_clusters_stay_apart(saved):
    places = [("shop", "eu"), ("shop", "us"), ("blog", "eu")]
    trace = saved(*(s for n, c in places for s in container("web", HOURLY, namespace=n, cluster=c)))
    assert set(trace.readings["workload"]) == {f"{c}/{n}/Pod/web/app#0" for n, c in places}
    assert "2 clusters" in trace.done.notes


def test_a_counter_that_falls_has_been_reset(saved):
    readings = saved(
        series(CPU, START + np.array([60, 120, 180, 240]), [100, 130, 5, 35], **APP)
    ).readings
    assert readings["cpu"].item() * 180 == pytest.approx(65)


def test_rates_are_taken_before_cores_are_added(saved):
    rising = 0.25 * (HOURLY - START)
    cores = [series(CPU, HOURLY, rising, cpu="cpu00", **APP)]
    cores.append(series(CPU, HOURLY[6:], 1e6 + rising[6:], cpu="cpu01", **APP))
    assert saved(*cores).readings.sort("time")["cpu"].to_list() == [0.25] * 2 + [0.5] * 10


def test_a_rate_above_the_nodes_capacity_is_a_gap(saved):
    merged = 9000 + 0.5 * (HOURLY - START)
    merged[20] -= 60  # the other replica's older sample looks like a reset
    hosts = [*node("small", HOURLY, 4), *node("large", HOURLY, 96)]
    trace = saved(series(CPU, HOURLY, merged, node="small", **APP), *hosts)
    assert len(trace.readings) == 11
    assert trace.readings["cpu"].max() < 1
    assert "1 CPU rates" in trace.done.notes


def test_a_rollout_is_one_history(saved):
    old = deployed("web", "7f9", "a", scrapes(0, 2400), requests=(1,))
    new = deployed("web", "5c4", "b", scrapes(1200, HOUR), requests=(2,))
    readings = saved(*old, *new).readings.sort("time")
    assert readings["workload"].to_list() == ["shop/Deployment/web/app#0"] * 12
    assert readings["cpu_request"].to_list() == [1] * 4 + [2] * 8


def test_real_scaling_and_a_lasting_canary_are_counted(read):
    always = deployed("web", "7f9", "a", scrapes(0, 8 * HOUR))
    burst = deployed("web", "7f9", "b", scrapes(HOUR, HOUR + 600))
    canary = deployed("web", "5c4", "a", scrapes(2 * HOUR, 7 * HOUR))
    readings = read({"m.jsonl": as_lines([*always, *burst, *canary])}).readings
    assert replicas_by_step(readings) == [1] * 12 + [2] * 2 + [1] * 10 + [2] * 60 + [1] * 12


def test_an_evicted_pod_and_its_successor_are_one_replica(read):
    pods = [
        deployed("web", "7f9", s, scrapes(*t)) for s, t in (("a", (0, 1700)), ("b", (1600, HOUR)))
    ]
    assert replicas_by_step(read({"m.jsonl": as_lines([*pods[0], *pods[1]])}).readings) == [1] * 12


@given(st.integers(1, 8), st.integers(1, 3), st.integers(1, 4), st.integers(10, 50))
def test_no_rolling_update_changes_the_number_of_replicas(replicas, pace, overlap, begins):
    """Even one that is still going on at the last step."""
    rows = []
    for pod in range(replicas):
        swap = begins + pace * pod
        rows += [(pod, step) for step in range(min(swap + overlap, 52))]
        rows += [(replicas + pod, step) for step in range(swap, 52)]
    pod, step = np.array(rows).T
    generations = np.repeat([0, 1], replicas)
    pods = pl.DataFrame({"generation": generations, "controller": 0, "ordinal": -1, "rolls": True})
    replica = number_replicas(pod, step, pods.cast({"controller": pl.Int64}), 300, 51)["replica"]
    assert set(zip(step, replica, strict=True)) == set(np.ndindex(52, replicas))


def test_a_stale_reason_and_one_restart_are_one_kill(read):
    week = scrapes(0, 7 * DAY, 300)
    trace = read({"m.jsonl": as_lines([*container("web", week), *killed("web", week, 3 * DAY)])})
    assert trace.readings["oom"].sum() == 1


def test_a_restart_for_another_reason_is_no_kill(saved):
    restarts, (labels, times, values) = killed("web", HOURLY, 900)
    reason = (labels | {"reason": "Error"}, times, values)
    assert saved(*container("web", HOURLY), restarts, reason).readings["oom"].sum() == 0


def test_runs_of_a_cronjob_are_one_history_and_its_kill_is_seen(read):
    found = []
    for run in range(2):
        times, job = scrapes(run * HOUR, run * HOUR + 900), f"backup-{run}"
        found += container(f"{job}-x", times)
        found.append(owned("kube_pod_owner", times, "Job", job, pod=f"{job}-x"))
        found.append(owned("kube_job_owner", times, "CronJob", "backup", job_name=job))
    ended = {"pod": "backup-0-x", "container": "app", "reason": "OOMKilled"}
    found.append(series("kube_pod_container_status_terminated_reason", scrapes(900), 1, **ended))
    readings = read({"m.jsonl": as_lines(found)}).readings.sort("time")
    assert set(readings["workload"]) == {"shop/CronJob/backup/app#0"}
    assert readings["oom"].to_list() == [None, None, True, None, None, None]


def test_without_owner_metrics_pods_go_by_their_names(read, monkeypatch):
    monkeypatch.setattr(rollup, "_SAMPLES_AT_ONCE", 100)
    expected = {
        "web-6d4b9c7f58-x2x9z": "Deployment/web/app#0",
        "db-2": "StatefulSet/db/app#2",
        "backup-29012345-q7w2k": "CronJob/backup/app#0",
        "proxy-h5n7q": "Controller/proxy/app#0",
        "etcd-control-plane": "Pod/etcd-control-plane/app#0",
    }
    trace = read({"m.jsonl": as_lines(s for pod in expected for s in container(pod, HOURLY))})
    assert set(trace.readings["workload"]) == {f"shop/{name}" for name in expected.values()}
    assert "5 pods have no kube_pod_owner" in trace.done.notes


def test_values_that_are_not_numbers_are_gaps(read):
    times = scrapes(0, 1800, 300)
    answer = as_answer([series(MEMORY, times, ["5", "NaN", "+Inf", "-Inf", "7", "8"], **APP)])
    lines = as_lines([series(MEMORY, times, [5, None, None, None, 7, 8], **APP)])
    for trace in (read({"a.json": answer}), read({"a.jsonl.gz": lines})):
        assert trace.readings["memory"].to_list() == [5, 7, 8]
        assert "3 samples" in trace.done.notes


def test_a_series_split_over_lines_in_any_order_is_one_series(read):
    counter = 0.5 * (HOURLY - START)
    parts = [series(CPU, HOURLY[n::3], counter[n::3], **APP) for n in (2, 0, 1, 0)]
    assert read({"m.jsonl": as_lines(parts)}).readings["cpu"].to_list() == [0.5] * 12


def test_a_querys_result_is_known_by_its_files_name(read):
    result = as_answer(
        [(APP | {"namespace": "shop"}, (START + 300 * np.arange(1, 4)).tolist(), [1, 2, 3])]
    )
    assert read({"cpu.json": result}).readings["cpu"].to_list() == [1, 2, 3]
    with pytest.raises(InputError, match="unit is unknown"):
        read({"usage.json": result})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_answers_as_windows_tools_save_them(read, encoding):
    text = json.dumps(json.loads(as_answer(container("web", HOURLY))), indent=2)
    assert len(read({"m.json": text.replace("\n", "\r\n").encode(encoding)}).readings) == 12


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"status":"error","errorType":"timeout","error":"too slow"}', "holds an error.*too slow"),
        (as_answer(container("web", HOURLY))[:-30], "cut short"),
        (as_lines(container("web", HOURLY))[:-30], "line 2: it is not one line of JSON"),
        (as_lines([series(MEMORY, HOURLY / 1000, 1, **APP)]), "not milliseconds"),
        (as_answer([series(MEMORY, HOURLY * 1000, 1, **APP)]), "not seconds"),
        (as_answer([series(MEMORY, HOURLY, "much", **APP)]), "numbers in values"),
        ('{"metric":{},"values":[1,2],"timestamps":[1740960000000]}', "differ in number"),
        (as_answer([series("kube_pod_owner", HOURLY, 1)]), "no label 'pod'"),
        (as_answer([series("up", HOURLY, 1)]), "'up' is not one that is read"),
        (as_answer([]), "no rows"),
    ],
    ids=lambda value: value[:25],
)
def test_bad_files_are_refused_with_their_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read({"m.json": content})


def test_real_answers_from_cadvisor(real_data, tmp_path):
    done = slackwater.ingest(real_data / "samples" / "prometheus", home=tmp_path)
    assert done.rows_read == done.rows_used + done.rows_rejected
    rows = slackwater.sql("select * from readings", home=tmp_path)
    first = rows.filter(workload="monitoring/StatefulSet/alertmanager-main/alertmanager#1")
    assert first.select("cpu_request", "cpu_limit", "memory_limit").unique().rows() == [
        (0.004, 0.1, 100 * MIB)
    ]
    assert 0 < rows.group_by("time").agg(pl.sum("cpu"))["cpu"].max() < 2  # the node had two cores
    reasons = slackwater.rightsize(home=tmp_path).advice["reason"]
    assert reasons.str.contains("insufficient data").all()
