"""Folders for work in progress. What a killed process leaves of one, the next one clears."""

import glob
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def scratch_folder(parent: Path, prefix: str = "") -> Iterator[Path]:
    """A new folder, whose lock shows for as long as it is open that its writer is alive."""
    folder = parent / f"{prefix}{uuid.uuid4().hex}"
    try:
        with FileLock(_lock_of(folder)):
            folder.mkdir()
            yield folder
    finally:
        _remove(folder)


def clear_abandoned(parent: Path, prefix: str = "") -> None:
    """Remove the scratch folders of writers that were killed."""
    for folder in parent.glob(glob.escape(prefix) + "[0-9a-f]" * 32):
        with suppress(Timeout), FileLock(_lock_of(folder), blocking=False):
            _remove(folder)


def _lock_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.lock")


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    _lock_of(folder).unlink(missing_ok=True)
