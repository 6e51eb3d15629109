"""Slackwater learns how workloads behave, predicts them, and replays what that is worth.

Nothing is loaded until a name is used.
"""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slackwater.core.errors import SlackwaterError as SlackwaterError
    from slackwater.pipelines.api.allocate import allocate as allocate
    from slackwater.pipelines.api.cluster import cluster as cluster
    from slackwater.pipelines.api.complete import complete as complete
    from slackwater.pipelines.api.demo import demo as demo
    from slackwater.pipelines.api.download import download as download
    from slackwater.pipelines.api.evaluate import evaluate as evaluate
    from slackwater.pipelines.api.export import export as export
    from slackwater.pipelines.api.forecast import forecast as forecast
    from slackwater.pipelines.api.ingest import ingest as ingest
    from slackwater.pipelines.api.measure import measure as measure
    from slackwater.pipelines.api.periods import periods as periods
    from slackwater.pipelines.api.plan import plan as plan
    from slackwater.pipelines.api.predict import predict as predict
    from slackwater.pipelines.api.probes import probes as probes
    from slackwater.pipelines.api.remove_trace import remove_trace as remove_trace
    from slackwater.pipelines.api.report import report as report
    from slackwater.pipelines.api.rightsize import rightsize as rightsize
    from slackwater.pipelines.api.run import run as run
    from slackwater.pipelines.api.runway import runway as runway
    from slackwater.pipelines.api.serve import serve as serve
    from slackwater.pipelines.api.share import share as share
    from slackwater.pipelines.api.sql import sql as sql
    from slackwater.pipelines.api.trace_settings import trace_settings as trace_settings
    from slackwater.pipelines.api.traces import traces as traces
    from slackwater.pipelines.api.train import train as train
    from slackwater.pipelines.api.ui import ui as ui
    from slackwater.bundle.predictor import Predictor as Predictor

_CLASSES = {"Predictor": "bundle.predictor", "SlackwaterError": "core.errors"}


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
