"""Writing a file so that readers see the old one or the new one, whole."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, drafts: Path | None = None) -> Iterator[Path]:
    """A path to write to, which becomes `path` if the block succeeds.

    The draft lies beside `path`, or in the folder `drafts` on the same file system.
    """
    draft = (drafts or path.parent) / f".{uuid.uuid4().hex}{path.suffix}"
    try:
        yield draft
        flush(draft)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Wait until the file is on disk, so that a power cut cannot leave it empty."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
