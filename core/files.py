"""Writing a file so that readers see it whole, and naming a folder so that libraries find it."""

import atexit
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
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


@cache
def plain_path(folder: Path) -> Path:
    """The folder, or else a link to it that lasts as long as this process.

    Dagster takes the path of its settings for a glob, and that of its databases for a URL.
    """
    if not re.search(r"[*?\[%#]", folder.as_posix()):
        return folder
    scratch = tempfile.mkdtemp(prefix="slackwater-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    (link := Path(scratch, "folder")).symlink_to(folder, target_is_directory=True)
    return link
