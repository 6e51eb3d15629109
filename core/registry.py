"""Plug-ins found by file name, so that adding one is adding one file."""

import importlib
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from slackwater.core.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Registry(Generic[T]):
    """Each module of `package` is one plug-in, held in its `attribute`.

    `by_hour.py` is named `by-hour`. A module is imported only when it is asked for, and one
    whose name starts with `_` is not a plug-in. `aliases` gives some modules another name.
    """

    kind: str
    package: str
    attribute: str
    aliases: Mapping[str, str] = field(default_factory=dict, compare=False)

    def _modules(self) -> dict[str, str]:
        found = pkgutil.iter_modules(importlib.import_module(self.package).__path__)
        modules = [module.name for module in found if not module.name.startswith("_")]
        return {self.aliases.get(module, module.replace("_", "-")): module for module in modules}

    def names(self) -> list[str]:
        return sorted(self._modules())

    def get(self, name: str) -> T:
        if not (module := self._modules().get(name.replace("_", "-"))):
            raise InputError(f"unknown {self.kind} {name!r}; choose from {', '.join(self.names())}")
        return getattr(importlib.import_module(f"{self.package}.{module}"), self.attribute)

    def all(self) -> dict[str, T]:
        return {name: self.get(name) for name in self.names()}
