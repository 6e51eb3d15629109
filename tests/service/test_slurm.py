"""A real slurmctld with the shipped job_submit.lua, and the feed that follows it."""

import re
import socket
import time
from contextlib import closing

import pytest
from servers.programs import free_port, require, wait_until
from servers.slurm import slurm_cluster
from service.made_up import END_S, life_of

import slackwater
from slackwater.serving.config_files import config_files
from slackwater.serving.journal import Journal, journal_path
from slackwater.serving.service import Service
from slackwater.serving.slurm import feed
from slackwater.serving.slurm.queue import parse

ODD_NAME = "a'b\"$(touch ran)`touch ran`\\%s|\né"


def cluster(folder, port, edit=lambda text: text, **options):
    require("curl")
    files = {"job_submit.lua": edit(config_files(f"http://127.0.0.1:{port}")["job_submit.lua"])}
    return slurm_cluster(folder, settings={"JobSubmitPlugins": "lua"}, files=files, **options)


def patient(text):
    """A busy machine must not fail a test that is about the answer."""
    return text.replace("= 0.1, 30", "= 8, 30")


def held(slurm, *options):
    done = slurm.run("sbatch", "--parsable", "--hold", "--wrap=true", *options)
    return done.stdout.strip(), done.stderr


def journaled(bundle):
    with closing(Journal(journal_path(bundle))) as journal:
        return [event for _, event in journal.read("t")]


def test_the_submitter_is_advised_and_the_job_is_left_alone(jobs, serve, tmp_path):
    http = serve(jobs / "bundle")
    with cluster(tmp_path / "slurm", http.base_url.port, patient) as slurm:
        done = slurm.run("sbatch", "--parsable", "-Jnightly", "-t1-0", "--wrap=true")
        assert re.search(r"Likely wait: .* Likely run time: [\d.]+ h .*--time=\d\d:", done.stderr)
        assert slurm.field(done.stdout.strip(), "TimeLimit") == "1-00:00:00"
        job, said = held(slurm, "-Jquick")
        assert "Likely run time" in said and "wait" not in said
        assert slurm.field(job, "TimeLimit") == "UNLIMITED"
        assert "No time limit under its 00:10:00" in held(slurm, "-Jnightly", "-t10")[1]
        assert "Likely run time" in held(slurm, "-J", ODD_NAME)[1]
        assert not list(tmp_path.rglob("ran"))


def test_a_missing_limit_is_set_if_asked_for_and_a_token_is_sent(jobs, serve, tmp_path):
    (tmp_path / "token").write_text("a-token-for-this-test")
    (tmp_path / "header").write_text("Authorization: Bearer a-token-for-this-test\n")
    http = serve(jobs / "bundle", token_file=tmp_path / "token")

    def edit(text):
        text = text.replace("HEADER_FILE = nil", f'HEADER_FILE = "{tmp_path}/header"')
        return patient(text).replace("LIMIT = false", "LIMIT = true")

    with cluster(tmp_path / "slurm", http.base_url.port, edit) as slurm:
        job, said = held(slurm, "-Jquick")
        assert "has been set" in said and slurm.field(job, "TimeLimit").lstrip("0:") in said
        assert slurm.field(held(slurm, "-Jquick", "-t90")[0], "TimeLimit") == "1:30:00"


def test_a_hung_service_is_asked_once_and_no_job_is_refused(tmp_path):
    port = free_port()
    with (
        socket.create_server(("127.0.0.1", port)) as hung,
        cluster(tmp_path / "slurm", port) as slurm,
    ):
        assert [held(slurm) for _ in range(3)] == [("1", ""), ("2", ""), ("3", "")]
        hung.setblocking(False)
        hung.accept()[0].close()
        with pytest.raises(BlockingIOError):
            hung.accept()


def test_the_feed_follows_jobs_and_the_export_learns_them(jobs, serve, tmp_path, monkeypatch):
    with slurm_cluster(tmp_path / "slurm") as slurm:
        monkeypatch.setenv("SLURM_CONF", slurm.environment["SLURM_CONF"])
        monkeypatch.setenv("SQUEUE_USERS", "nobody")
        http = serve(jobs / "bundle", slurm=True, slurm_interval="1s")
        slurm.submit("sleep 1", "-J", ODD_NAME, "-n2", "-t5", "--array=1-2")
        waiting = held(slurm)[0]
        wait_until(lambda: sum(e.kind == "ended" for e in journaled(jobs / "bundle")) == 2, "ends")
        assert "slackwater_slurm_last_poll_timestamp_seconds 1." in http.get("/metrics").text
        http.server.stop()
    kinds = [(event.workload, event.kind) for event in journaled(jobs / "bundle")]
    assert ("599", "lost") in kinds and len(kinds) == 7 and waiting not in dict(kinds)
    slackwater.export(jobs / "bundle", home=jobs / "home")
    query = """SELECT workload, name, tenant, cpu_request, time_limit_s, outcome,
        epoch(ended - started) BETWEEN 1 AND 30 FROM workloads WHERE deployment = '1' ORDER BY 1"""
    assert slackwater.sql(query, home=jobs / "home").rows() == [
        (name, ODD_NAME, "root", 2, 300, "COMPLETED", True) for name in ("1_1", "1_2")
    ]
    assert serve(jobs / "bundle").get("/v1/status").json()["in_flight"] == 0  # 599 stays lost


def test_sacct_gives_the_jobs_that_slurmctld_has_forgotten(jobs, tmp_path, monkeypatch):
    with slurm_cluster(tmp_path / "slurm", accounting=True) as slurm:
        monkeypatch.setenv("SLURM_CONF", slurm.environment["SLURM_CONF"])
        slurm.submit("false", "--mem=2G")
        wait_until(lambda: "FAILED" in slurm.run("sacct").stdout, "accounting", every=0.5)
        monkeypatch.setattr(feed, "current_jobs", lambda: parse("", "|"))
        with closing(Service(jobs / "bundle")) as service:
            feed.Feed(service).poll()
    events = [event for event in journaled(jobs / "bundle") if event.workload == "1"]
    assert [event.kind for event in events] == ["submitted", "started", "ended"]
    assert events[0].fields["memory_request"] == 2**31
    assert events[2].fields == {"outcome": "FAILED"}


def listed(*rows):
    """Each row is an id, a state, and the four times as seconds after an hour ago."""

    def line(job, state, *times):
        times = ["N/A" if each is None else END_S - 3600 + each for each in times]
        return "|".join(
            map(str, [job, "u", "", "main", "", "n", state, *times, "5:00", "", "", ""])
        )

    return parse("\n".join(line(*row) for row in rows), "|")


def test_requeues_holds_and_restarts(jobs, monkeypatch):
    polls = [
        [("7", "RUNNING", 0, 0, 10, 310), ("8", "PENDING", 1, None, None, None)],
        [("7", "PENDING", 50, 50, 900, 1200), ("8", "PENDING", 1, 60, None, None)],
        [("7", "COMPLETED", 50, 50, 70, 70), ("8", "CANCELLED", 1, 60, 80, 80)],
    ]
    monkeypatch.setattr(feed, "recent_jobs", lambda span_s: listed())
    with closing(Service(jobs / "bundle")) as service:
        service.record(life_of("not-from-slurm", time.time() - 9, 1)[:1])
        follower = feed.Feed(service)
        for rows in polls:
            monkeypatch.setattr(feed, "current_jobs", lambda rows=rows: listed(*rows))
            follower.poll()
            feed.Feed(service).poll()
        assert service.bundle.predictor.workloads_in_flight == ["not-from-slurm"]
    events = [e for e in journaled(jobs / "bundle") if e.workload in "78"]
    assert [(e.workload, e.kind, e.time_s - END_S + 3600) for e in events] == [
        *(("7", "submitted", 0), ("7", "started", 10), ("8", "submitted", 1), ("7", "lost", 50)),
        *(("7", "submitted", 50), ("7", "started", 70), ("7", "ended", 70), ("8", "ended", 80)),
    ]
