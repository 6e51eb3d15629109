import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl

import httpx
import pytest
from prometheus.made_up import as_openmetrics, shop

from slackwater.warehouse import retry


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A real Prometheus on loopback, holding four days of the made-up shop."""
    if not (shutil.which("prometheus") and shutil.which("promtool")):
        pytest.skip("prometheus and promtool are not installed")
    folder = tmp_path_factory.mktemp("prometheus")
    with (folder / "history.txt").open("w") as file:
        file.writelines(as_openmetrics(shop()))
    (folder / "prometheus.yml").write_text("{}")
    load = "promtool tsdb create-blocks-from --max-block-duration=500h openmetrics history.txt data"
    subprocess.run(load.split(), cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command = ["prometheus", *options, f"--web.listen-address={address}"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            _wait_until_ready(f"http://{address}", process)
            yield f"http://{address}"
        finally:
            process.terminate()


def _wait_until_ready(url, process):
    deadline = time.monotonic() + 60
    with httpx.Client() as http:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if http.get(f"{url}/-/ready").is_success:
                    return
            time.sleep(0.1)
    pytest.fail("prometheus did not start")


@pytest.fixture
def proxy(server, monkeypatch):
    """Passes queries on and records them. `fault(request)` may return (code, body, headers)."""
    state = SimpleNamespace(requests=[], fault=lambda request: None, waits=[])
    monkeypatch.setattr(retry, "time", SimpleNamespace(sleep=state.waits.append))
    upstream = httpx.Client(base_url=server)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            request = SimpleNamespace(path=self.path, headers=self.headers, form=form)
            request.span_s = int(form["end"]) - int(form["start"]) + int(form["step"])
            state.requests.append(request)
            if (reply := state.fault(request)) is None:
                answer = upstream.post("/api/v1/query_range", data=form)
                reply = answer.status_code, answer.text, {}
            code, body, headers = reply
            self.send_response(code)
            for name, value in ({"Content-Length": len(body.encode())} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with upstream, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        state.url, state.listener = f"http://127.0.0.1:{listener.server_port}", listener
        yield state
        listener.shutdown()
