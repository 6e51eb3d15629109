"""Fetching a file so that an interruption loses nothing."""

import math
from contextlib import suppress
from pathlib import Path

import httpx

from slackwater.core.errors import InputError
from slackwater.core.progress import track
from slackwater.core.units import MIB
from slackwater.warehouse.retry import TRANSIENT_STATUSES, TransientError, with_retries

RETRIES = 3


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

    def attempt() -> None:
        try:
            _continue(client, url, partial, version)
        except httpx.HTTPStatusError as error:
            code = error.response.status_code
            if code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                partial.unlink()
            elif code not in TRANSIENT_STATUSES:
                raise InputError(f"the server answered {code}") from None
            raise TransientError(f"the server answered {code}") from None
        except httpx.HTTPError as error:
            raise TransientError(str(error) or type(error).__name__) from None

    try:
        with_retries(attempt, RETRIES)
    except InputError as fault:
        advice = "; run the command again to resume" * partial.exists()
        raise InputError.at(url, f"{fault}{advice}") from None
    partial.replace(target)
    version.unlink()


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
