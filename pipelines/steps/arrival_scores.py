import polars as pl

from slackwater.bundle.format import unpack
from slackwater.bundle.predictor import restore_models
from slackwater.core.errors import NotApplicable
from slackwater.core.progress import track
from slackwater.core.tables.arrivals import ARRIVAL_PREDICTIONS
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.core.tables.scores import SCORES
from slackwater.pipelines.step import Context, Output, Step
from slackwater.pipelines.steps import arrival_features, arrival_models
from slackwater.pipelines.steps.arrival_models import HELD_OUT_FILE
from slackwater.predictors.arrivals.backtest import backtest
from slackwater.predictors.arrivals.training import LEARNED


def compute(context: Context) -> Output:
    stored = context.result(arrival_models.STEP).file(HELD_OUT_FILE)
    if not (models := restore_models(unpack(HELD_OUT_FILE, stored))):
        raise NotApplicable(
            "too few workloads arrive and end for a backtest, which needs about 150, so the "
            "bundle repeats the last similar workload; ingest a longer job log or VM table"
        )
    workloads = context.table(WORKLOADS)
    targets = arrival_features.stored_examples(context.result(arrival_features.STEP))
    results = [
        backtest(models[examples.target.name], examples, workloads)
        for examples in track(targets, "Scoring arrival models")
        if examples.target.name in models
    ]
    predictions = pl.concat(ARRIVAL_PREDICTIONS.conform(rows) for rows, _ in results)
    scores = pl.concat(SCORES.conform(rows) for _, rows in results).filter(pl.col("count") > 0)
    accuracy = scores.filter(model=LEARNED, slice="all", metric="accuracy")
    figures = {f"{target} accuracy": value for target, value in accuracy["target", "value"].rows()}
    return Output({ARRIVAL_PREDICTIONS: predictions, SCORES: scores}, figures)


STEP = Step(
    "arrival_scores",
    "The arrival models' backtest on the latest workloads, beside the rules in use today.",
    "predictors",
    compute,
    writes=(ARRIVAL_PREDICTIONS, SCORES),
    reads=(WORKLOADS,),
    deps=(arrival_features.STEP, arrival_models.STEP),
)
