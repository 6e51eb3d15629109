from collections.abc import Callable
from pathlib import Path

from slackwater.core.errors import InputError
from slackwater.core.progress import progress_bars, track
from slackwater.core.units import format_bytes
from slackwater.warehouse.download import fetch, open_client, size_of
from slackwater.warehouse.home import Home
from slackwater.warehouse.public_traces import PUBLIC_TRACES


def download(
    name: str,
    *,
    home: Path | str | None = None,
    to: Path | str | None = None,
    parts: int = 1,
    mirror: str | None = None,
    announce: Callable[[str], object] = print,
) -> Path:
    """Fetch a public trace, or its first `parts`, and return the folder to ingest.

    `announce` gets its size and terms before anything is fetched, and may raise to stop.
    """
    if name not in PUBLIC_TRACES:
        raise InputError(f"unknown trace {name!r}; choose from {', '.join(PUBLIC_TRACES)}")
    if parts < 1:
        raise InputError("--parts must be at least 1")
    if mirror and not mirror.startswith(("http://", "https://")):
        raise InputError("--mirror must be an http or https address")
    trace = PUBLIC_TRACES[name]
    folder = Path(to) if to else Home(home).path / "downloads" / name
    base = (mirror or trace.base_url).rstrip("/")
    missing = [path for path in trace.paths(parts) if not (folder / path).exists()]
    if not missing:
        return folder
    with open_client() as client:
        with progress_bars():
            sizes = [
                size_of(client, f"{base}/{path}") for path in track(missing, "Asking for sizes")
            ]
        size = "size unknown" if None in sizes else format_bytes(sum(filter(None, sizes)))
        announce(
            f"{trace.description}.\nTerms: {trace.terms}\nTo fetch: {len(missing)} file(s), {size}."
        )
        try:
            with progress_bars():
                for path in track(missing, name):
                    fetch(client, f"{base}/{path}", folder / path)
        except OSError as error:
            raise InputError.at(error.filename or folder, str(error.strerror)) from None
    return folder
