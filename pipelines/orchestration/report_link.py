"""A link from Dagster's UI to the reports. A browser follows none from a web page to a file."""

import os
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from threading import Thread
from typing import Any

from slackwater.reports.render import render_index

ADDRESS_VARIABLE = "SLACKWATER_REPORTS_URL"
_LOOPBACK = "127.0.0.1"


class _Reports(SimpleHTTPRequestHandler):
    def send_head(self) -> Any:
        # Another site could otherwise read them, by pointing its own name at loopback.
        if self.headers.get("Host", "").partition(":")[0] not in (_LOOPBACK, "localhost"):
            return self.send_error(HTTPStatus.MISDIRECTED_REQUEST)
        return super().send_head()

    def list_directory(self, path: Any) -> BytesIO:
        page = render_index(Path(self.directory)).encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        return BytesIO(page)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not worth a line in the terminal."""


def serve_reports(folder: Path, port: int) -> tuple[ThreadingHTTPServer, str]:
    """A running server on this port of loopback, or on a free one if it is taken; its address."""
    folder.mkdir(exist_ok=True)
    handler = partial(_Reports, directory=folder)
    try:
        server = ThreadingHTTPServer((_LOOPBACK, port), handler)
    except (OSError, OverflowError):
        server = ThreadingHTTPServer((_LOOPBACK, 0), handler)
    Thread(target=server.serve_forever, daemon=True).start()
    return server, f"http://{_LOOPBACK}:{server.server_port}/"


def link_to_reports() -> str:
    """Markdown to end a description with; empty unless the reports are being served."""
    address = os.environ.get(ADDRESS_VARIABLE)
    return f" [Open the reports]({address})" if address else ""
