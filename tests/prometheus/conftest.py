import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl

import httpx
import pytest
from prometheus.made_up import shop
from prometheus.stores import prometheus

from slackwater.warehouse import retry


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A real Prometheus on loopback, holding four days of the made-up shop."""
    with prometheus(tmp_path_factory.mktemp("prometheus"), shop()) as url:
        yield url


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
