"""Plug-ins found by file name, so that adding one is adding one file."""

import importlib
import pkgutil
from dataclasses import dataclass
from typing import Generic, TypeVar

from slackwater.core.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Registry(Generic[T]):
    """Each module of `package` is one plug-in, held in its `attribute`.

    `by_hour.py` is named `by-hour`. A module is imported only when it is asked for, and one
    whose name starts with `_` is not a plug-in.
    """

    kind: str
    package: str
    attribute: str

    def names(self) -> list[str]:
        modules = pkgutil.iter_modules(importlib.import_module(self.package).__path__)
        return sorted(m.name.replace("_", "-") for m in modules if not m.name.startswith("_"))

    def get(self, name: str) -> T:
        if name.replace("_", "-") not in self.names():
            raise InputError(f"unknown {self.kind} {name!r}; choose from {', '.join(self.names())}")
        module = importlib.import_module(f"{self.package}.{name.replace('-', '_')}")
        return getattr(module, self.attribute)

    def all(self) -> dict[str, T]:
        return {name: self.get(name) for name in self.names()}
