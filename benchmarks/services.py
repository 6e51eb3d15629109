"""What the service's benchmarks share: bundles, real servers, and a client that costs little."""

import http.client
import json
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
import psutil

import slackwater

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers.kubernetes import control_plane
from servers.programs import free_port, running, wait_until
from servers.slurm import slurm_cluster

__all__ = ["control_plane", "free_port", "running", "slurm_cluster", "wait_until"]

# No benchmark of the service reads forecasts, so they are made the quickest way.
QUICK = {
    "forecast": {"candidates": ["by-hour"], "total_candidates": [], "folds": 1, "large_tenants": 0}
}


def exported(table: pl.DataFrame, work: Path) -> Path:
    """The table's bundle. One that an earlier run left in `work` is used again."""
    if not (work / "bundle").exists():
        slackwater.ingest(table, home=work / "home", trace="t")
        slackwater.export(work / "bundle", home=work / "home", settings=QUICK)
    return work / "bundle"


class Client:
    """HTTP on one connection. httpx would take several times as long as the service does."""

    def __init__(self, port: int) -> None:
        self.port = port
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._file = self._socket.makefile("rb")

    @staticmethod
    def request(path: str, body: Any = None) -> bytes:
        content = b"" if body is None else json.dumps(body).encode()
        head = (
            f"{'POST' if content else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
        )
        return head.encode() + content

    def write(self, request: bytes) -> None:
        self._socket.sendall(request)

    def read(self) -> bytes:
        status, size = self._file.readline(), 0
        while (line := self._file.readline()).strip():
            if line.startswith(b"content-length:"):
                size = int(line[15:])
        body = self._file.read(size)
        if not line or len(body) < size:
            raise ConnectionError("the service has gone")
        if b" 200 " not in status:
            raise http.client.HTTPException(status, body)
        return body

    def send(self, request: bytes) -> bytes:
        self.write(request)
        return self.read()

    def call(self, path: str, body: Any = None) -> Any:
        return json.loads(self.send(self.request(path, body)))


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(bundle: Path, *options: object) -> Iterator[tuple[psutil.Process, Client]]:
    """`slackwater serve`, which is killed at the end of the block."""
    port, log = free_port(), bundle.with_name("serve.log")
    main = [sys.executable, "-c", "from slackwater.cli.main import main; main()"]
    command = [*main, "serve", "--bundle", bundle, "--port", port, *options]
    with running(command, log, lambda: listens(port)) as process:
        yield psutil.Process(process.pid), Client(port)


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])
