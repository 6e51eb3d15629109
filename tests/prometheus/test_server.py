"""Fetching from a real Prometheus, through a proxy that misbehaves on demand."""

import json
from itertools import pairwise

import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal
from prometheus.made_up import DAY, HOUR, MIB, START, as_lines, shop

import slackwater
from slackwater.core.errors import InputError
from slackwater.core.tables.inputs import HOSTS, READINGS
from slackwater.warehouse.home import Home
from slackwater.warehouse.prometheus import client
from slackwater.warehouse.trace import Trace

END = START + 4 * DAY
WEB, DB = "shop/Deployment/web/app", "shop/StatefulSet/db/app"
UNSET = ("container_type", "^init_.*$", "node_selector", "tolerations")


def fetch(url, home, end=END, history="2h", trace="t", replace=False, **more):
    settings = {"prometheus": {"end": end, "history": history} | more}
    return slackwater.ingest(url, home=home, trace=trace, replace=replace, settings=settings)


def table(home, which=READINGS):
    return Trace.open(Home(home), "t").table(which).sort(which.key)


def error(code, message, kind="execution", **headers):
    body = json.dumps({"status": "error", "errorType": kind, "error": message})
    return code, body, {name.replace("_", "-"): value for name, value in headers.items()}


def empty(**more):
    body = {"status": "success", "data": {"resultType": "matrix", "result": []}} | more
    return 200, json.dumps(body), {}


def first_times(count, reply):
    left = iter([reply] * count)
    return lambda request: next(left, None)


@pytest.fixture(scope="module")
def whole(server, tmp_path_factory):
    home = tmp_path_factory.mktemp("whole")
    fetch(server, home, history="15d")
    return home


@pytest.fixture(scope="module")
def last_hours(server, tmp_path_factory):
    home = tmp_path_factory.mktemp("last_hours")
    fetch(server, home)
    return table(home)


def test_every_signal_arrives_once_and_under_its_owner(whole):
    db = table(whole).filter(workload=f"{DB}#0")
    assert len(db) == 4 * 288
    assert db["time"].dt.epoch("s")[0] == START
    assert db.tail(1).drop("workload", "time", "^gpu.*$", "disk", "network", *UNSET).row(
        0, named=True
    ) == {
        "covered_s": None,
        "cpu": pytest.approx(0.3),
        "cpu_max": pytest.approx(0.3),
        "memory": 100 * MIB,
        "memory_max": 100 * MIB,
        "cpu_request": 1,
        "memory_request": 256 * MIB,
        "cpu_limit": 2,
        "memory_limit": 512 * MIB,
        "throttled": pytest.approx(0.4),
        "oom": None,
        "tenant": "shop",
        "owner": DB,
        "host": "n1",
        "autoscaled": None,
        "pool": "default",
    }
    assert db.filter("oom")["time"].dt.epoch("s").to_list() == [START + DAY + 900]
    assert Trace.open(Home(whole)).info.memory_kind == "held"


def test_hosts_are_the_allocatable_capacity_of_todays_nodes(whole):
    hosts = table(whole, HOSTS).select("host", "cpu", "workloads")
    assert hosts.rows() == [("n1", 7.9, 58), ("n2", 7.9, 58)]


def test_a_rollout_leaves_two_old_replicas_and_not_four(whole):
    fleet = Trace.open(Home(whole)).fleet()
    web = fleet.take((fleet.attributes["owner"] == WEB).to_numpy())
    assert list(web.names) == [f"{WEB}#0", f"{WEB}#1"]
    assert (web.steps_read() == web.steps).all()
    assert not web.too_new().any()


def test_an_export_of_the_same_metrics_gives_the_same_readings(whole, read):
    exported = read({"export.jsonl": as_lines(shop())}).readings.sort(READINGS.key)
    fetched = table(whole)
    assert_frame_equal(exported.drop("cpu", "cpu_max"), fetched.drop("cpu", "cpu_max"))
    # A server extrapolates the rate in a pod's first and last step.
    assert ((exported["cpu"] - fetched["cpu"]).abs() > 1e-6).mean() < 0.005


def test_advice_and_patches_from_a_server(whole, cli, tmp_path):
    advice = slackwater.rightsize(home=whole).advice
    reasons = {(r[0], r[1]): r[2] for r in advice.select("owner", "resource", "reason").rows()}
    assert "OOM-killed at 512 MiB" in reasons[DB, "memory"]
    assert "throttled in 40%" in reasons[DB, "cpu"]
    assert "autoscaler" in reasons["shop/Deployment/api/app", "cpu"]
    assert cli("rightsize", "--home", whole, "--patches", tmp_path / "p").code == 0
    patch = yaml.safe_load((tmp_path / "p" / "shop_Deployment_web.yaml").read_text())
    assert patch["metadata"] == {"name": "web"}
    (app,) = patch["spec"]["template"]["spec"]["containers"]
    assert app["resources"] == {"requests": {"cpu": "500m", "memory": "575Mi"}}


def test_queries_are_posted_in_aligned_chunks_that_neither_overlap_nor_leave_gaps(proxy, tmp_path):
    fetch(f"{proxy.url}/select/0/prometheus//", tmp_path, end=END - 1000, history="30h")
    assert {r.path for r in proxy.requests} == {"/select/0/prometheus/api/v1/query_range"}
    flags = {"partial_response": "false", "deny_partial_response": "1", "dedup": "true"}
    assert all(flags.items() <= r.form.items() for r in proxy.requests)
    for metric in ("usage_seconds", "kube_pod_owner"):
        forms = [r.form for r in proxy.requests if metric in r.form["query"]]
        spans = [[int(form[key]) for key in ("start", "end", "step")] for form in forms]
        assert len(spans) > 1 and spans[-1][1] == END - 1200
        assert all(start % step == end % step == 0 for start, end, step in spans)
        assert all(later[0] == earlier[1] + later[2] for earlier, later in pairwise(spans))


def test_later_runs_fetch_only_what_is_new_even_in_the_middle_of_a_rollout(
    proxy, tmp_path, last_hours
):
    fetch(proxy.url, tmp_path, end=END - HOUR, history="1h")
    for before, end in pairwise([END - HOUR, END - 1500, END - 900, END]):
        proxy.requests.clear()
        assert fetch(proxy.url, tmp_path, end=end).changed
        assert min(int(r.form["start"]) for r in proxy.requests) == before - HOUR + 300
        assert table(tmp_path).filter(owner=WEB)["workload"].n_unique() == 2
    assert_frame_equal(table(tmp_path), last_hours)
    proxy.requests.clear()
    assert not fetch(proxy.url, tmp_path).changed
    assert not proxy.requests


def test_nodes_that_have_left_are_dropped_and_old_answers_are_deleted(server, tmp_path):
    fetch(server, tmp_path, end=END - 8 * HOUR)
    assert "gone" in table(tmp_path, HOSTS)["host"]
    fetch(server, tmp_path)
    assert "gone" not in table(tmp_path, HOSTS)["host"]
    assert len(list(tmp_path.glob("prometheus/t/*/*/cpu.*"))) == 1


def test_an_interrupted_fetch_stores_nothing_and_resumes(proxy, tmp_path, last_hours):
    proxy.fault = lambda r: (502, "<html>", {}) if "kube_pod_owner" in r.form["query"] else None
    with pytest.raises(InputError, match=r"pod_owners from .* 502.*tried 6 times.*resume"):
        fetch(proxy.url, tmp_path)
    assert not Home(tmp_path).manifest().traces
    assert proxy.waits == [0.5, 1, 2, 4, 8]
    proxy.fault, proxy.requests = lambda r: None, []
    fetch(proxy.url, tmp_path)
    assert "kube_pod_owner" in proxy.requests[0].form["query"]
    assert_frame_equal(table(tmp_path), last_hours)


@pytest.mark.parametrize(
    "reply",
    [
        error(422, "query processing would load too many samples into memory"),
        error(422, "cannot select more than -search.maxSamplesPerQuery=1000000000 samples", "422"),
        error(503, "query timed out in expression evaluation", "timeout"),
        (503, "upstream timed out", {}),
        error(
            422, "the query exceeded the maximum number of series (err-mimir-max-series-per-query)"
        ),
    ],
)
def test_a_range_that_is_too_heavy_is_split(proxy, tmp_path, last_hours, reply):
    proxy.fault = lambda r: reply if r.span_s > 900 and "rate(" in r.form["query"] else None
    fetch(proxy.url, tmp_path)
    assert_frame_equal(table(tmp_path), last_hours)


def test_an_answer_that_is_too_large_to_hold_is_split(proxy, tmp_path, last_hours, monkeypatch):
    monkeypatch.setattr(client, "MAX_BYTES", 4000)
    fetch(proxy.url, tmp_path)
    assert min(r.span_s for r in proxy.requests) <= HOUR
    assert_frame_equal(table(tmp_path), last_hours)


@pytest.mark.parametrize(
    ("reply", "waits"),
    [
        ((429, "slow down", {"Retry-After": "7"}), [7, 7]),
        ((429, "", {"Retry-After": "Mon, 03 Mar 2025 00:00:00 GMT"}), [0.5, 1]),
        ((504, "<html>Gateway Timeout</html>", {}), [0.5, 1]),
        ((200, '{"status":"success","da', {"Content-Length": 999}), [0.5, 1]),
        ((200, '{"status":"success","da', {}), [0.5, 1]),
        (empty(warnings=["store eu-1 is down"]), [0.5, 1]),
    ],
)
def test_passing_faults_are_retried(proxy, tmp_path, last_hours, reply, waits):
    proxy.fault = first_times(2, reply)
    fetch(proxy.url, tmp_path)
    assert proxy.waits == waits
    assert_frame_equal(table(tmp_path), last_hours)


@pytest.mark.parametrize(
    ("reply", "most_requests", "cause"),
    [
        (error(400, "parse error", "bad_data"), 1, "HTTP 400: parse error"),
        (error(422, "many-to-many matching"), 1, "many-to-many"),
        (error(200, "went wrong"), 1, "went wrong"),
        ((401, "no org id", {}), 1, "prometheus.tenant"),
        ((403, "", {}), 1, "may not query"),
        ((404, "", {}), 1, "base path"),
        ((302, "", {"Location": "/login"}), 1, "redirects"),
        ((200, "<html>Sign in</html>", {}), 1, "login page"),
        ((429, "", {"Retry-After": "86400"}), 1, "a wait of 24 h"),
        (error(422, "too many samples"), 4, "narrow prometheus.selector"),
        ((503, "", {}), 9, "tried 6 times"),
        (empty(warnings=["store eu-1 is down"]), 6, "incomplete .store eu-1 is down"),
        (empty(isPartial=True), 6, "incomplete"),
        (empty(), 51, "it has no container_cpu_usage_seconds_total"),
    ],
)
def test_lasting_faults_stop_with_their_cause(proxy, tmp_path, reply, most_requests, cause):
    proxy.fault = lambda r: reply
    with pytest.raises(InputError, match=cause):
        fetch(proxy.url, tmp_path)
    assert len(proxy.requests) == most_requests
    assert not Home(tmp_path).manifest().traces


def test_advice_is_no_fault_and_an_accepted_warning_is_reported(proxy, tmp_path):
    proxy.fault = first_times(1, empty(infos=["not a counter"], warnings=["PromQL info: odd"]))
    assert "incomplete" not in fetch(proxy.url, tmp_path / "a").notes
    proxy.fault = first_times(1, empty(warnings=["store eu-1 is down"]))
    assert "store eu-1 is down" in fetch(proxy.url, tmp_path / "b", allow_partial=True).notes


def test_a_server_that_is_not_there_is_refused_at_once(proxy, tmp_path):
    proxy.listener.shutdown()
    proxy.listener.server_close()
    with pytest.raises(InputError, match="no answer"):
        fetch(proxy.url, tmp_path)
    assert not proxy.waits


def test_credentials_are_sent_but_never_stored_or_shown(proxy, tmp_path, monkeypatch, cli):
    monkeypatch.setenv("PROM_TOKEN", "hunter2-token")
    monkeypatch.setenv("PROM_KEY", "hunter2-key")
    (tmp_path / "slackwater.toml").write_text(
        '[prometheus]\nheaders = {X-Team = "capacity"}\nheaders_env = {X-Api-Key = "PROM_KEY"}'
    )
    chosen = ("token_env=PROM_TOKEN", "tenant=42", f"end={END - HOUR}", "history=1h")
    options = [part for text in chosen for part in ("--set", f"prometheus.{text}")]
    assert cli("ingest", proxy.url, "--home", tmp_path, "--trace", "t", *options).code == 0
    proxy.fault = lambda r: (401, f"bad {r.headers['Authorization']} {r.headers['X-Api-Key']}", {})
    with pytest.raises(InputError, match="HTTP 401") as refused:
        fetch(proxy.url, tmp_path)  # with the settings that were remembered
    sent = {"Authorization": "Bearer hunter2-token", "X-Api-Key": "hunter2-key"}
    sent |= {"X-Scope-OrgID": "42", "THANOS-TENANT": "42", "X-Team": "capacity"}
    assert all(r.headers[name] == value for r in proxy.requests for name, value in sent.items())
    assert "hunter2" not in str(refused.value)
    assert not any(b"hunter2" in p.read_bytes() for p in tmp_path.rglob("*") if p.is_file())


def test_a_token_set_for_one_server_is_not_sent_to_another(server, proxy, tmp_path, monkeypatch):
    monkeypatch.setenv("PROM_TOKEN", "hunter2")
    fetch(server, tmp_path, end=END - HOUR, token_env="PROM_TOKEN")
    assert fetch(proxy.url, tmp_path).changed
    assert not any("Authorization" in r.headers for r in proxy.requests)


def test_basic_authentication_from_a_file(proxy, tmp_path):
    (tmp_path / "secret").write_text("open sesame\n")
    fetch(proxy.url, tmp_path / "h", username="Aladdin", password_file=str(tmp_path / "secret"))
    assert proxy.requests[0].headers["Authorization"] == "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="


@pytest.mark.parametrize(
    ("address", "settings", "cause"),
    [
        ("http://me:hunter2@{}", {}, "may hold no password"),
        ("http://{}/?token=hunter2", {}, "may hold no password"),
        ("http://{}", {"token_env": "hunter2"}, "name of an environment variable"),
        ("http://{}", {"token_env": "NOT_SET_ANYWHERE"}, "NOT_SET_ANYWHERE is empty or unset"),
        ("http://{}", {"headers": {"Authorization": "hunter2"}}, "through headers_env"),
        ("http://{}", {"selector": 'a="b"}) or vector(1'}, "label matchers"),
        ("http://{}", {"queries": {"disk": "up"}}, "use cpu, memory"),
        ("http://{}", {"queries": {"cpu": "up"}, "selector": 'a="b"'}, r"put \$selector"),
        ("http://{}", {"ca_file": "absent.pem"}, "ca_file"),
    ],
)
def test_unsafe_settings_are_refused_before_any_query(proxy, tmp_path, address, settings, cause):
    with pytest.raises(InputError, match=cause) as refused:
        fetch(address.format(proxy.url.removeprefix("http://")), tmp_path, **settings)
    assert "hunter2" not in str(refused.value)
    assert not proxy.requests


def test_a_selector_narrows_workloads_but_not_nodes_and_binds_the_trace(server, tmp_path):
    fetch(server, tmp_path, end=END - HOUR, selector='{namespace="system", other!="a,\\"b}"}')
    assert set(table(tmp_path)["tenant"]) == {"system"}
    assert len(table(tmp_path, HOSTS)) == 2
    with pytest.raises(InputError, match="another address, selector or tenant"):
        fetch(server, tmp_path, selector='namespace="shop"')
    fetch(server, tmp_path, selector='namespace="shop"', replace=True)
    assert set(table(tmp_path)["tenant"]) == {"shop"}


def test_queries_can_be_replaced_or_switched_off(server, tmp_path):
    doubled = '2 * max by ($labels) (container_memory_working_set_bytes{container="app",$selector})'
    fetch(server, tmp_path, queries={"memory": doubled, "throttled": ""})
    db = table(tmp_path).filter(pl.col("owner") == DB)
    assert set(db["memory_max"]) == {200 * MIB}
    assert db["throttled"].is_null().all()


def test_a_coarser_step(server, tmp_path):
    settings = {"prometheus": {"end": END, "history": "1d"}, "ingest": {"step": "2h"}}
    slackwater.ingest(server, home=tmp_path, trace="t", settings=settings)
    assert table(tmp_path).filter(owner=DB)["cpu"].to_list() == pytest.approx([0.3] * 12)
    assert table(tmp_path).filter(owner=WEB)["workload"].n_unique() == 2


def test_samples_that_come_late_are_fetched_the_next_time(proxy, tmp_path, last_hours):
    proxy.fault = lambda r: empty() if "usage_seconds" in r.form["query"] else None
    fetch(proxy.url, tmp_path, end=END - HOUR, history="1h")
    assert table(tmp_path)["cpu"].is_null().all()
    proxy.fault = lambda r: None
    fetch(proxy.url, tmp_path)
    assert_frame_equal(table(tmp_path), last_hours)


def test_flags_that_a_store_refuses_are_left_out(proxy, tmp_path, last_hours):
    refusal = json.dumps({"error": {"code": 400, "message": 'Unknown name "dedup": Cannot bind'}})
    proxy.fault = lambda r: (
        (400, refusal, {}) if {"dedup", "partial_response"} & {*r.form} else None
    )
    fetch(proxy.url, tmp_path)
    assert sum("dedup" in r.form for r in proxy.requests) == 1
    assert_frame_equal(table(tmp_path), last_hours)


def test_no_store_is_no_fault_before_the_retention_but_is_one_after(proxy, tmp_path):
    none = error(422, "No StoreAPIs matched for this query")
    proxy.fault = lambda r: none if int(r.form["end"]) <= END - DAY else None
    fetch(proxy.url, tmp_path / "a", history="30h")
    assert table(tmp_path / "a")["time"].dt.epoch("s").min() == END - DAY
    proxy.fault = lambda r: none if int(r.form["end"]) > END - DAY else None
    with pytest.raises(InputError, match="may be down"):
        fetch(proxy.url, tmp_path / "b", history="30h")


def test_the_end_of_a_long_error_is_shown(proxy, tmp_path):
    proxy.fault = lambda r: error(422, f"error when executing {'x' * 900}: the real cause")
    with pytest.raises(InputError, match="the real cause"):
        fetch(proxy.url, tmp_path)


def test_a_selector_may_quote_a_labels_name(proxy, tmp_path):
    proxy.fault = lambda r: empty()
    with pytest.raises(InputError, match="it has no"):
        fetch(proxy.url, tmp_path, selector='"k8s.cluster.name"="eu"')
    assert all('"k8s.cluster.name"="eu"' in r.form["query"] for r in proxy.requests)
