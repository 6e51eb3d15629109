"""Fetching a file so that an interruption loses nothing."""

import math
import time
from contextlib import suppress
from pathlib import Path

import httpx

from slackwater.core.errors import InputError
from slackwater.core.progress import track
from slackwater.core.units import MIB

ATTEMPTS = 4
_PASSING_FAULTS = {429, 500, 502, 503, 504}


def open_client() -> httpx.Client:
    # Byte ranges count the bytes as stored, so the server must not compress them again.
    return httpx.Client(follow_redirects=True, timeout=60, headers={"Accept-Encoding": "identity"})


def size_of(client: httpx.Client, url: str) -> int | None:
    with suppress(httpx.HTTPError, KeyError, ValueError):
        return int(client.head(url).raise_for_status().headers["Content-Length"])
    return None


def fetch(client: httpx.Client, url: str, target: Path) -> None:
    """Write the file under a hidden name, which ingest passes over, until it is whole."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial, version = (target.with_name(f".{target.name}.{kind}") for kind in ("part", "version"))
    for attempt in range(ATTEMPTS):
        try:
            _continue(client, url, partial, version)
        except httpx.HTTPStatusError as error:
            fault = f"the server answered {error.response.status_code}"
            if error.response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                partial.unlink()
            elif error.response.status_code not in _PASSING_FAULTS:
                raise InputError.at(url, fault) from None
        except httpx.HTTPError as error:
            fault = str(error) or type(error).__name__
        else:
            partial.replace(target)
            version.unlink()
            return
        time.sleep(0.25 * 2**attempt)
    raise InputError.at(url, f"{fault}; run the command again to resume")


def _continue(client: httpx.Client, url: str, partial: Path, version: Path) -> None:
    headers = {}
    if partial.exists() and version.exists() and (known := version.read_text()):
        # With If-Range, a file that has changed comes whole instead of being spliced.
        headers = {"Range": f"bytes={partial.stat().st_size}-", "If-Range": known}
    with client.stream("GET", url, headers=headers) as response:
        response.raise_for_status()
        resumed = response.status_code == httpx.codes.PARTIAL_CONTENT
        with partial.open("ab" if resumed else "wb") as file:
            version.write_text(
                response.headers.get("ETag") or response.headers.get("Last-Modified", "")
            )
            chunks = math.ceil(int(response.headers.get("Content-Length", 0)) / MIB) or None
            file.writelines(track(response.iter_raw(MIB), url.rpartition("/")[2], chunks))
