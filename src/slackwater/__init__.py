"""Slackwater learns how workloads behave, predicts them, and replays what that is worth.

Nothing is loaded until a name is used.
"""

import importlib
import pkgutil
from typing import Any

_CLASSES = {"Predictor": "predictors.predictor", "SlackwaterError": "core.errors"}


def _modules() -> dict[str, str]:
    api = importlib.import_module(f"{__name__}.pipelines.api")
    calls = [module.name for module in pkgutil.iter_modules(api.__path__)]
    return {name: f"pipelines.api.{name}" for name in calls if name[0] != "_"} | _CLASSES


def __dir__() -> list[str]:
    return sorted(_modules())


def __getattr__(name: str) -> Any:
    if name not in (modules := _modules()):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{modules[name]}"), name)
