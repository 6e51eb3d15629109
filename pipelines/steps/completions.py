import io

import numpy as np
import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.settings.completion import CompletionSettings
from slackwater.core.tables.inputs import MEASUREMENTS
from slackwater.core.tables.performance import COMPLETION_BACKTEST, COMPLETIONS
from slackwater.core.tables.profiles import PROFILES
from slackwater.core.tables.scores import SCORES
from slackwater.pipelines.step import Check, Context, Output, Result, Step
from slackwater.pipelines.steps import profiles
from slackwater.predictors.completion.assessment import IN_USE, PROBES, assess
from slackwater.predictors.completion.cells import cells_of, with_every_workload
from slackwater.predictors.completion.interference import learnable
from slackwater.predictors.completion.models import check_name
from slackwater.predictors.completion.performance import PerformanceModel

PART = "matrices.npz"
MIN_COVERAGE = 0.8


def compute(context: Context) -> Output:
    measurements = context.table(MEASUREMENTS)
    name = check_name(context.settings[CompletionSettings].model)
    matrices = with_every_workload(measurements, _profiles(context))
    found = {axis: assess(learnable(matrix), name) for axis, matrix in matrices.items()}
    model = PerformanceModel(matrices, {axis: a.completer for axis, a in found.items()})
    cells = pl.concat(cells_of(matrices[x], a.completer, measurements) for x, a in found.items())
    backtest = pl.concat(COMPLETION_BACKTEST.conform(a.backtest) for a in found.values())
    scores = pl.concat(SCORES.conform(a.scores) for a in found.values())
    in_use = backtest.filter("advised", model=IN_USE, held_out="workloads", probes=PROBES)
    figures = {"cells": len(cells), "share measured": cells["measured"].mean()}
    figures |= {f"{axis} error": error for axis, error in in_use.select("axis", "error").rows()}
    packed = io.BytesIO()
    np.savez_compressed(packed, allow_pickle=False, **model.to_arrays())
    tables = {COMPLETIONS: cells, COMPLETION_BACKTEST: backtest, SCORES: scores}
    return Output(tables, figures, {PART: packed.getvalue()})


def _profiles(context: Context) -> pl.DataFrame | None:
    try:
        return context.result(profiles.STEP).table(PROFILES)
    except NotApplicable:
        return None


def stored_model(result: Result) -> PerformanceModel:
    return PerformanceModel.from_arrays(np.load(io.BytesIO(result.file(PART)), allow_pickle=False))


def _undercovered(result: Result) -> str | None:
    tested = result.table(COMPLETION_BACKTEST).filter(model=IN_USE, probes=PROBES)
    low = tested.filter(pl.col("coverage") < MIN_COVERAGE)
    return (
        "; ".join(f"{a} covers {c:.0%}" for a, c in low.select("axis", "coverage").rows()) or None
    )


STEP = Step(
    "completions",
    "Every cell of the performance matrices, with its interval and the backtest behind it.",
    "predictors",
    compute,
    writes=(COMPLETIONS, COMPLETION_BACKTEST, SCORES),
    reads=(MEASUREMENTS,),
    settings=(CompletionSettings,),
    optional_deps=(profiles.STEP,),
    exported=True,
    checks=(Check("coverage", "90% intervals hold 80% of hidden cells or more.", _undercovered),),
)
