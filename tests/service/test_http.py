"""Answers, refusals and access."""

import json
import socket
import ssl
import subprocess

import httpx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from servers.programs import require
from service.made_up import END_S, life_of

import slackwater
from slackwater.serving.bodies import AT_END, AT_SUBMISSION

JOB = {"tenant": "root", "name": "nightly", "category": "main", "cpu_request": 1, "nodes": 1}
JOB |= {"time_limit_s": 86_400, "submitted": END_S}
TOKEN = "a-token-for-this-test"


def test_a_prediction_is_the_predictors(jobs, serve):
    found = serve(jobs / "bundle").post("/v1/predict", json=JOB).json()
    predictor = slackwater.Predictor.load(jobs / "bundle")
    assert {"lifetime", "wait"} <= set(found) == set(predictor.targets)
    for target, fields in found.items():
        estimate = predictor.predict(**JOB).get(target)
        for name in ("bucket", "confidence", "q50", "q90"):
            assert fields[name] == getattr(estimate, name)
    assert found["lifetime"]["label"] == "1 to 24 h"
    assert 7200 < found["lifetime"]["safe_limit_s"] < 86_400


def test_a_batch_other_spellings_and_the_command_agree(jobs, serve, cli):
    http, quick = serve(jobs / "bundle"), JOB | {"name": "quick"}
    alone = [http.post("/v1/predict", json=job).json() for job in (JOB, quick)]
    assert alone[0] != alone[1]
    assert http.post("/v1/predict", json=[JOB, quick] * 10).json() == alone * 10
    assert http.post("/v1/predict", json=[]).json() == []
    spelt = JOB | {"cpu_request": "1000m", "time_limit_s": "1d", "gpu_request": None}
    assert http.post("/v1/predict", json=spelt).json() == alone[0]
    words = [f"{name}={value}" for name, value in JOB.items()]
    assert json.loads(cli("predict", *words, "--home", jobs / "home", "--json").out) == alone[0]
    (jobs / "two.json").write_text(json.dumps([JOB, quick]))
    table = cli("predict", jobs / "two.json", "--bundle", jobs / "bundle").out
    assert "1 to 24 h" in table and "up to 15 min" in table
    assert "cpu_request" in cli("predict", "cpu_request=lots", "--bundle", jobs / "bundle").err


def test_times_may_be_text_with_or_without_a_zone(jobs, serve):
    http = serve(jobs / "bundle")
    times = (1736154000, "2025-01-06T09:00:00", "2025-01-06T10:00:00+01:00", "2025-01-06 09:00Z")
    answers = [http.post("/v1/predict", json=JOB | {"submitted": time}).json() for time in times]
    assert "lifetime" in answers[0] and answers == [answers[0]] * 4


def test_bad_input_names_its_field_and_changes_nothing(jobs, serve):
    http = serve(jobs / "bundle", max_batch=5, max_body="2Ki")
    before = http.post("/v1/predict", json=JOB).json(), http.get("/v1/status").json()
    good = life_of("a", END_S - 500, 10, tenant="root", name="nightly")
    ended = {"event": "ended", "workload": "599"}
    for path, body, status, field in [
        ("predict", b"{", 400, "body"),
        ("predict", b"\xff", 400, "body"),
        ("predict", b"[" * 1000, 400, "body"),
        ("predict", b'{"cpu_request": NaN}', 422, "cpu_request"),
        ("predict", 3, 422, "body"),
        ("predict", {"cpus": 1}, 422, "cpus"),
        ("predict", {"cpu_request": -1}, 422, "cpu_request"),
        ("predict", {"cpu_request": True}, 422, "cpu_request"),
        ("predict", {"submitted": END_S * 1000}, 422, "submitted"),
        ("predict", [{}, {"time_limit_s": "soon"}], 422, "[1].time_limit_s"),
        ("predict", [{}] * 6, 413, "body"),
        ("predict", {"name": "x" * 3000}, 413, "body"),
        ("predict", iter([b" " * 1000] * 3), 413, "body"),
        ("events", {"workload": "a"}, 422, "event"),
        ("events", {"event": "started"}, 422, "workload"),
        ("events", ended | {"time": END_S + 10**6}, 422, "time"),
        ("events", [*good, ended | {"workload_class": "odd"}], 422, "[3].workload_class"),
        ("events", [*good, ended | {"time": 5}], 422, "[3].time"),
        ("events", [*good[:2], good[2] | {"time": END_S - 499}], 422, "[2].time"),
        ("extender/filter", {"NodeNames": [1]}, 422, "NodeNames"),
        ("extender/prioritize", [], 422, "body"),
        ("slurm/advice", [], 422, "body"),
    ]:
        content = json.dumps(body) if isinstance(body, dict | list | int) else body
        answer = http.post(f"/v1/{path}", content=content)
        assert (answer.status_code, answer.json()["field"]) == (status, field), body
    assert http.get("/v1/forecast").json()["field"] == "workload"
    assert http.get("/v1/forecast?workload=a").status_code == 404
    assert (http.post("/v1/predict", json=JOB).json(), http.get("/v1/status").json()) == before
    assert http.post("/v1/events", json=good).json() == {"stored": 3, "ignored": []}


def test_no_body_fails_the_service_or_the_next_export(jobs, serve):
    http = serve(jobs / "bundle")
    odd = st.sampled_from(
        ["", " ", "NA", "=1", "a\nb", "\x00", "1e8", 0, 1e8, 1e-300, True, [], {}]
    )
    values = odd | st.none() | st.text(max_size=4) | st.floats() | st.integers()
    names = iter(range(10**6))

    @settings(max_examples=150, suppress_health_check=list(HealthCheck))
    @given(
        st.dictionaries(st.sampled_from(AT_SUBMISSION), values, max_size=2),
        st.dictionaries(st.sampled_from(AT_END), values, max_size=1),
    )
    def send(job, end):
        events = life_of(f"odd-{next(names)}", END_S - 100, 20, **job)
        events[2] |= end
        for path, body in (("predict", job), ("slurm/advice", job), ("events", events)):
            assert http.post(f"/v1/{path}", content=json.dumps(body)).status_code in (200, 422)

    send()
    stored = http.server.service.events["ended"]
    slackwater.export(jobs / "bundle", home=jobs / "home")
    query = "SELECT count(*) FROM workloads WHERE workload LIKE 'odd-%' AND ended IS NOT NULL"
    assert slackwater.sql(query, home=jobs / "home").item() == stored > 20


def test_forecast_advice_and_interference(pods, serve):
    http, owner = serve(pods), "default/Deployment/day/app"
    hours = http.get("/v1/forecast", params={"workload": f"{owner}#1"}).json()
    by_hour = {int(hour["time"][11:13]): hour["q50"] for hour in hours}
    assert (by_hour[3], by_hour[15]) == pytest.approx((1.75, 0.05), rel=0.05)
    assert len(http.get("/v1/forecast", params={"workload": owner}).json()) == 4 * len(hours)
    advice = http.get("/v1/advice", params={"workload": owner}).json()
    assert [(row["current"], row["action"]) for row in advice] == [(0.5, "raise")] * 4
    assert http.get("/v1/advice", params={"workload": ".*"}).status_code == 404
    pair = http.get("/v1/interference?workload=cache&beside=miner").json()
    assert [side["slowdown"] for side in pair.values()] == pytest.approx([2, 1.02])
    assert pair["suffers"]["measured"]
    assert http.get("/v1/interference?workload=cache&beside=x").json()["field"] == "beside"


def test_the_api_is_described_without_the_internet(jobs, serve):
    http = serve(jobs / "bundle")
    described, page = http.get("/openapi.json"), http.get("/docs").text
    assert "$ref" not in json.dumps(described.json()["paths"]["/v1/events"])
    for word in (*described.json()["paths"], "cpu_request", "safe_limit_s", "workload_class"):
        assert word in page
    assert "://" not in page and "<script" not in page


def test_without_a_token_only_local_programs_are_answered(jobs, serve):
    http = serve(jobs / "bundle")
    assert http.server.url.startswith("http://127.0.0.1:")
    for headers in ({"Origin": "https://page.test"}, {"Host": "page.test"}):
        assert http.post("/v1/predict", json=JOB, headers=headers).status_code == 403
    assert http.get("/metrics", headers={"Host": "localhost:1"}).is_success
    with pytest.raises(slackwater.SlackwaterError, match="needs a token"):
        serve(jobs / "bundle", address="0.0.0.0")


def test_a_token_guards_all_but_health_and_the_local_scheduler(jobs, serve, monkeypatch):
    monkeypatch.setenv("SLACKWATER_TOKEN", TOKEN)
    http, call = serve(jobs / "bundle"), {"NodeNames": ["a"]}
    for path in http.get("/openapi.json", headers={"Authorization": f"Bearer {TOKEN}"}).json()[
        "paths"
    ]:
        is_open = path == "/healthz" or "extender" in path
        for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}):
            assert (http.post(path, json=call, headers=headers).status_code != 401) == is_open
    proxied = http.post("/v1/extender/filter", json=call, headers={"X-Forwarded-For": "a"})
    assert proxied.status_code == 401
    (jobs / "token").write_text("\n")
    with pytest.raises(slackwater.SlackwaterError, match="at least 16"):
        serve(jobs / "bundle", token_file=jobs / "token")


def test_https(jobs, serve):
    require("openssl")
    certify = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=t -keyout key -out certificate"
    extension = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*certify.split(), *extension], cwd=jobs, check=True, capture_output=True)
    with pytest.raises(slackwater.SlackwaterError, match="its key"):
        serve(jobs / "bundle", cert_file=jobs / "certificate")
    (jobs / "both").write_text((jobs / "certificate").read_text() + (jobs / "key").read_text())
    url = serve(jobs / "bundle", cert_file=jobs / "both").server.url
    trust = ssl.create_default_context(cafile=jobs / "certificate")
    assert httpx.get(f"{url}/healthz", verify=trust, trust_env=False).json() == {"status": "ok"}


def test_what_stops_a_start_is_said_plainly(jobs, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", "--bundle", jobs / "bundle", "--port", taken.getsockname()[1])
    assert done.code == 2 and "already in use" in done.err
    assert "not a bundle" in cli("serve", "--bundle", jobs / "none", "--port", 0).err
    (jobs / "notes").write_text("mine " * 100)
    assert cli("serve", "--bundle", jobs / "bundle", "--events", jobs / "notes").code == 2
    assert (jobs / "notes").read_text() == "mine " * 100
