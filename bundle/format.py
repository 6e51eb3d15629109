"""The bundle on disk: named parts and a manifest of their checksums. See docs/bundle.md."""

import glob
import hashlib
import io
import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.files import flush

FORMAT, VERSION = "slackwater-bundle", 2  # version 1 is still read
MANIFEST = "manifest.json"


def pack_arrays(arrays: Mapping[str, np.ndarray]) -> bytes:
    """A lightly compressed .npz file, whose bytes depend only on the arrays."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return packed.getvalue()


def unpack(name: str, content: bytes) -> Any:
    """A part as a frame, a dict of arrays or a JSON value, by its extension."""
    if name.endswith(".parquet"):
        return pl.read_parquet(content)
    if name.endswith(".npz"):
        return dict(np.load(io.BytesIO(content), allow_pickle=False))
    return json.loads(content)


def manifest_of(parts: Mapping[str, bytes], about: Mapping[str, Any]) -> bytes:
    files = {name: _checksum(content) for name, content in sorted(parts.items())}
    manifest = {"format": FORMAT, "version": VERSION, "about": about, "files": files}
    return json.dumps(manifest, indent=2).encode()


def write_bundle(folder: Path, files: Mapping[str, bytes], *, ours: bool = False) -> None:
    """Write beside `folder` and swap it in, so that a failure leaves the old bundle whole.

    In a folder that is `ours`, files of these names are replaced even if the manifest is damaged.
    """
    from slackwater.core.scratch import scratch_folder  # clients seldom write

    if not (ours and folder.is_dir() and {path.name for path in folder.iterdir()} <= files.keys()):
        require_replaceable(folder)
    target = folder.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(target.parent, _swap_prefix(target)) as scratch:
            new = scratch / "new"
            new.mkdir()
            for name, content in files.items():
                (new / name).write_bytes(content)
                flush(new / name)
            _swap(new, target, scratch / "old")
        clear_swaps(target)
    except OSError as error:
        raise InputError.at(folder, f"cannot be written ({error.strerror})") from None


def clear_swaps(folder: Path) -> None:
    """Remove what killed writers left beside a bundle that is in place."""
    from slackwater.core.scratch import clear_abandoned

    clear_abandoned(folder.parent, _swap_prefix(folder))


def _swap_prefix(folder: Path) -> str:
    return f".{folder.name}.swap-"


def _swap(new: Path, target: Path, old: Path) -> None:
    try:
        if target.exists():
            os.replace(target, old)
        os.replace(new, target)
    finally:
        if old.exists() and not target.exists():
            os.replace(old, target)


def _in_force(folder: Path) -> Path:
    """The folder or, between the two renames of a swap, the bundle that has stepped aside."""
    if folder.exists():
        return folder
    target = folder.resolve()
    return next(target.parent.glob(f"{glob.escape(_swap_prefix(target))}*/old"), folder)


def require_replaceable(folder: Path) -> None:
    """Refuse a place that holds anything but an earlier bundle's own files."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError.at(folder, "is a file, and a bundle is a folder")
    if folder.resolve() == Path.cwd():
        raise InputError.at(folder, "is the working folder; name a folder for the bundle alone")
    ours = {MANIFEST, *_manifest(folder)["files"]} if (folder / MANIFEST).exists() else set()
    if others := sorted({path.name for path in folder.iterdir()} - ours):
        raise InputError.at(folder, f"holds {others[0]}, which is not part of a bundle")


def read_bundle(folder: Path) -> tuple[dict[str, bytes], dict[str, Any]]:
    """Every part, verified, and what the manifest says about them."""
    try:
        return _read(_in_force(folder))
    except InputError:  # an export may have swapped it meanwhile
        return _read(_in_force(folder))


def _read(folder: Path) -> tuple[dict[str, bytes], dict[str, Any]]:
    manifest = _manifest(folder)
    parts = {}
    for name, checksum in manifest["files"].items():
        try:
            parts[name] = (folder / name).read_bytes()
        except OSError as error:
            raise InputError.at(folder / name, f"{error.strerror}; export it again") from None
        if _checksum(parts[name]) != checksum:
            raise InputError.at(folder / name, "is damaged (wrong checksum); export it again")
    return parts, manifest["about"]


def _manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
    except OSError as error:
        cause = f"not a bundle ({MANIFEST}: {error.strerror}); `slackwater export` writes one"
        raise InputError.at(folder, cause) from None
    except ValueError:
        raise InputError.at(path, "is damaged (not JSON)") from None
    match manifest:
        case {"format": "slackwater-bundle", "version": int(version)} if (
            not 1 <= version <= VERSION
        ):
            advice = "upgrade Slackwater" if version > VERSION else "export to a new folder"
            cause = (
                f"has format version {version}, and this release reads up to {VERSION}; {advice}"
            )
            raise InputError.at(path, cause)
        case {"format": "slackwater-bundle", "version": int(), "about": {}, "files": {**files}} if (
            all(name == Path(str(name)).name for name in files)
        ):
            return manifest
    raise InputError.at(path, "is damaged, or is not the manifest of a Slackwater bundle")


def _checksum(content: bytes) -> dict[str, object]:
    return {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}
