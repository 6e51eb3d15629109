"""Dagster's UI in real Chromium, started as a user starts it."""

import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

import slackwater


def wait_until(done, seconds=180):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if done():
                return
        time.sleep(0.5)
    pytest.fail("timed out")


@pytest.fixture
def ui(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("slackwater"), "ui", "--port", str(port)]
    with subprocess.Popen([*command, "--home", tmp_path / "home"]) as server:
        try:
            wait_until(
                lambda: (
                    httpx.get(f"http://127.0.0.1:{port}/server_info", trust_env=False).is_success
                )
            )
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def test_a_trace_is_added_and_materialized_without_the_command_line(ui, browser, tmp_path):
    source = tmp_path / "usage.csv"
    source.write_text("workload,time,cpu,cpu_request\na,2024-01-01,1,2\n")
    page = browser.new_page(viewport={"width": 1500, "height": 900})
    page.set_default_timeout(40_000)
    page.goto(f"{ui}/locations/slackwater.pipelines.definitions/jobs/slackwater_run")
    page.get_by_role("button", name="Materialize all").click(modifiers=["Shift"])
    page.get_by_role("button", name="Add new partition").click()
    page.get_by_placeholder("name", exact=True).fill("prod")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_placeholder("Partition", exact=True)).to_have_value("prod", timeout=30_000)
    page.wait_for_load_state("networkidle")  # choosing a partition reloads the config
    config = f"ops: {{slackwater_ingest: {{config: {{source: '{source}'}}}}}}"
    page.locator(".CodeMirror.cm-s-config-editor").evaluate(
        "(box, text) => box.CodeMirror.setValue(text)", config
    )
    page.get_by_role("dialog").get_by_role("button", name="Materialize").click()
    wait_until((tmp_path / "home/reports/prod/index.html").exists)
    assert slackwater.sql("SELECT trace, mean FROM profiles", home=tmp_path / "home").rows() == [
        ("prod", 1)
    ]
    page.goto(f"{ui}/assets/slackwater/profiles")
    page.get_by_role("button", name="Plots").click()
    expect(page.get_by_text("mean cores used")).to_be_visible(timeout=30_000)
    page.goto(f"{ui}/assets/slackwater/report")
    address = page.get_by_role("link", name="Open the reports").get_attribute("href")
    page.goto(address)
    page.get_by_role("link", name="prod").click()
    expect(page).to_have_title(re.compile("prod"))
    assert httpx.get(address, headers={"Host": "other.example"}, trust_env=False).is_client_error
    page.close()
