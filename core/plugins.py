"""Users' own policies, found by entry point or import path."""

import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Iterable
from importlib.metadata import entry_points
from pathlib import Path

from slackwater.core.errors import InputError
from slackwater.core.fingerprint import fingerprint

ENTRY_POINTS = "slackwater.policies"


def installed_policies() -> list[str]:
    return sorted(entry_points(group=ENTRY_POINTS).names)


def own_policy(name: str) -> object | None:
    """What an entry point's name or a path like `package.module.Class` stands for, if anything."""
    try:
        if "." in name:
            # As under `python -m`, the working folder counts, but after all that is installed.
            sys.path += {os.getcwd()} - {*sys.path}
            return pkgutil.resolve_name(name)
        return next((point.load() for point in entry_points(group=ENTRY_POINTS, name=name)), None)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"cannot import the policy {name!r}: {error}") from None


def source_of(name: str) -> str:
    """The text of the module that defines a user's policy; empty for any other name."""
    found = own_policy(name)
    file = getattr(inspect.getmodule(found), "__file__", None) if found else None
    return Path(file).read_text("latin-1") if file else ""


def code_of(policies: Iterable[str]) -> str:
    """A fingerprint that changes when a user edits one of their own among these policies."""
    parts = [part for text in policies for part in text.split("+")]
    return fingerprint(*(source_of(re.split("[:@]", part)[0].strip()) for part in parts))
