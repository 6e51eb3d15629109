"""A hash of the code that a module can run, so that a change of code makes results stale."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import slackwater
from slackwater.core.fingerprint import fingerprint

_ROOT = Path(slackwater.__path__[0])
# The source is searched as text: parsing it would take ten times as long, in every command.
_IMPORT = re.compile(r"^ *from (slackwater[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_REGISTRY = re.compile(r'= Registry\(\s*"([^"]*)",\s*f?"?([\w.{}]+)')
_READS_DATA = re.compile(r"^from importlib(\.| import )resources", re.MULTILINE)


@cache
def code_hash(module: str) -> str:
    return fingerprint(sorted(_digest(path) for path in source_files(module)))


def source_files(module: str) -> set[Path]:
    """The files of a module and of all that it imports from Slackwater, directly or not.

    These include imports inside functions, the plug-ins of registries, and package data.
    """
    found: set[Path] = set()
    waiting = set(_locate(module))
    while waiting:
        found |= waiting
        waiting = {used for path in waiting for used in _used_by(path)} - found
    return found


@cache
def _locate(name: str) -> tuple[Path, ...]:
    """The files that importing `name` runs. The top package only lists the API, lazily."""
    package, *parts = name.split(".")
    if package != "slackwater" or not parts:
        return ()
    path = _ROOT.joinpath(*parts)
    own = [file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()]
    return (*_locate(name.rpartition(".")[0]), *own)


@cache
def _used_by(path: Path) -> frozenset[Path]:
    if path.suffix != ".py":
        return frozenset()
    source = path.read_text("utf-8")
    used = {file for name in _imports(source, path) for file in _locate(name)}
    if _READS_DATA.search(source):
        # Compiled code comes and goes in __pycache__, numba's too.
        data = (file for file in path.parent.rglob("[!.]*.*") if file.parent.name != "__pycache__")
        used |= {file for file in data if file.is_file() and file.suffix != ".py"}
    return frozenset(used)


def _imports(source: str, path: Path) -> Iterator[str]:
    for module, names in _IMPORT.findall(source):
        yield from (f"{module}.{name}" for name in re.findall(r"\w+", names))
    here = ".".join(["slackwater", *path.parent.relative_to(_ROOT).parts])
    for kind, package in _REGISTRY.findall(source):
        if kind != "step":  # a step depends on others through their results
            package = re.sub(r"\{?__(name|package)__\}?", here, package)
            folder = _ROOT.joinpath(*package.split(".")[1:])
            yield from (f"{package}.{file.stem}" for file in folder.iterdir())


@cache
def _digest(path: Path) -> tuple[str, str]:
    return path.relative_to(_ROOT).as_posix(), hashlib.sha256(path.read_bytes()).hexdigest()
