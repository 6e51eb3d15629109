import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import slackwater
from slackwater.core.errors import InputError

MIB = 2**20


class Archive(BaseHTTPRequestHandler):
    """Serves one content at every path, and hangs up early as often as it is told to."""

    def do_HEAD(self):
        self.answer(send=False)

    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Range"]))
        self.answer(send=True)

    def answer(self, send):
        site = self.server
        resumes = self.headers["Range"] and self.headers["If-Range"] == site.version
        body = site.content[int(self.headers["Range"][6:-1]) :] if resumes else site.content
        self.send_response(site.status or (206 if resumes else 200))
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", site.version)
        self.end_headers()
        if send:
            site.hangups -= 1
            self.wfile.write(body if site.hangups < 0 else body[: MIB + 10])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr("slackwater.warehouse.retry.time.sleep", lambda seconds: None)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Archive)
    server.content, server.version = bytes(range(256)) * (6 * 4096), '"1"'
    server.hangups, server.status, server.requests = 0, None, []
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_size_and_terms_come_first_and_nothing_is_fetched_twice(site, cli, tmp_path):
    arguments = ("download", "azure-v1", "--parts", 2, "--mirror", site.url, "--to", tmp_path)
    printed = cli(*arguments).out
    assert "CC BY 4.0" in printed and "3 file(s), 18 MiB" in printed
    assert cli(*arguments).code == 0
    assert len(site.requests) == len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("changed", [False, True])
def test_a_download_resumes_unless_the_file_has_changed(site, tmp_path, changed):
    site.hangups = 4
    with pytest.raises(InputError, match="again to resume"):
        slackwater.download("kth", mirror=site.url, to=tmp_path)
    assert not list(tmp_path.rglob("*.gz"))
    if changed:
        site.content, site.version = site.content[::-1], '"2"'
    (file,) = slackwater.download("kth", mirror=site.url, to=tmp_path).rglob("*.gz")
    assert file.read_bytes() == site.content
    assert site.requests[-1][1] == f"bytes={4 * MIB}-"


def test_a_missing_file_is_not_tried_again(site, tmp_path):
    site.status, site.content = 404, b""
    with pytest.raises(InputError, match="answered 404"):
        slackwater.download("ctc", mirror=site.url, to=tmp_path)
    assert len(site.requests) == 1
