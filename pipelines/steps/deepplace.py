from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.settings.train import TrainSettings
from slackwater.core.tables.inputs import HOSTS, READINGS, WORKLOADS
from slackwater.core.tables.learning import LEARNING_CURVE
from slackwater.core.tables.scores import SCORES
from slackwater.pipelines.step import Context, Output, Step
from slackwater.placement.evaluation.notes import note
from slackwater.reports.text.replay import sentences

if TYPE_CHECKING:
    from slackwater.bundle.as_of import TraceInputs

WEIGHTS_FILE = "policy_weights.npz"
COMPARED = ("tetris", "requests:fit=best", "joint", "deepplace:shipped=true", "deepplace")
MAX_SERVICES = 2000


def compute(context: Context) -> Output:
    if not all(map(find_spec, ("jax", "optax", "gymnasium"))):
        raise InputError("training needs the extra `rl`; install Slackwater with it")
    from slackwater.bundle.format import pack_arrays
    from slackwater.placement.evaluation.split import TrainTestSplit
    from slackwater.placement.learning.checkpoints import train_resumably

    inputs, settings = _replayed(context)
    past = TrainTestSplit(inputs, settings, "services").past
    checkpoint = context.trace.home.checkpoint_path(context.trace.name)
    progress, resumed_at = train_resumably(past, context.settings[TrainSettings], checkpoint)
    weights = {**progress.weights, "until_s": np.array(past.end_s)}
    scores, setup = _backtest(replace(inputs, policy_weights=weights), settings)
    curve = pl.DataFrame(progress.curve, LEARNING_CURVE.schema.names(), orient="row")
    figures = {"penalty": curve["penalty"][-1], "resumed at": resumed_at, "setup": setup}
    files = {WEIGHTS_FILE: pack_arrays(weights)}
    return Output({LEARNING_CURVE: curve, SCORES: scores}, figures, files)


def _replayed(context: Context) -> tuple["TraceInputs", EvaluateSettings]:
    """The services, split as `evaluate` splits them, on just enough hosts unless told."""
    from slackwater.bundle.as_of import TraceInputs
    from slackwater.placement.evaluation.default_suite import usual_host
    from slackwater.placement.evaluation.split import HISTORY_S, REPLAYED_S

    if not context.info.has_cpu:
        raise NotApplicable("training needs CPU readings, and the trace has none")
    settings, hosts = context.settings[EvaluateSettings], context.table(HOSTS)
    if len(hosts) and not settings.host:
        settings = settings.model_copy(update={"host": (usual_host(hosts),)})
    span = {"history_s": HISTORY_S + REPLAYED_S} if settings.train is None else {}
    fleet = context.fleet(("cpu", "memory", "memory_max"), **span)
    return TraceInputs(context.table(WORKLOADS), fleet, hosts, info=context.info), settings


def _backtest(inputs: "TraceInputs", settings: EvaluateSettings) -> tuple[pl.DataFrame, str]:
    from slackwater.pipelines.fitting import FittedBundle
    from slackwater.placement.evaluation.compare import compare
    from slackwater.placement.evaluation.default_suite import SEEDS, loads_for
    from slackwater.placement.evaluation.trace_experiment import TraceExperiment

    limited = settings.model_copy(update={"limit": settings.limit or MAX_SERVICES})
    experiment = TraceExperiment(FittedBundle(inputs), limited, "services")
    load = max(settings.load or loads_for(experiment, experiment.scenario()))
    summary = compare(experiment, COMPARED, settings.seeds or SEEDS["services"], [load]).summary
    scores = summary.rename({"policy": "model", "seeds": "count"}).unpivot(
        ["unserved", "overload", "utilization"], index=["model", "count"], variable_name="metric"
    )
    labels = {"task": "deepplace", "target": "cpu", "slice": "all"}
    scores = scores.with_columns(**{name: pl.lit(text) for name, text in labels.items()})
    at_load = [] if load == 1 else [note("load", load=load)]
    return scores, " ".join(sentences(experiment.notes + at_load))


STEP = Step(
    "deepplace",
    "A placement network trained by reinforcement learning, and its replay on unseen days.",
    "placement",
    compute,
    writes=(LEARNING_CURVE, SCORES),
    reads=(READINGS, WORKLOADS, HOSTS),
    settings=(TrainSettings, EvaluateSettings),
    exported=True,
    on_demand=True,
)
