from typing import Any, NamedTuple

import polars as pl

from slackwater.core.settings.train import TrainSettings
from slackwater.core.tables.learning import LEARNING_CURVE
from slackwater.core.tables.scores import SCORES
from slackwater.pipelines.runner import HomePath, Runner
from slackwater.pipelines.steps.deepplace import STEP
from slackwater.reports.text.learning import by_policy, verdict


class Trained(NamedTuple):
    """`backtest` has a row for each policy, on days that training never saw."""

    curve: pl.DataFrame
    backtest: pl.DataFrame
    verdict: str
    setup: str
    resumed_at: int


def train(*, home: HomePath = None, trace: str | None = None, **options: Any) -> Trained:
    """Train DeepPlace on a trace's readings; `evaluate` and `export` then use its weights.

    `options` are those of `[train]`, such as `iterations=600`. Earlier training is continued.
    """
    result = Runner(home, trace).configure(TrainSettings, **options).result(STEP)
    backtest, figures = by_policy(result.table(SCORES)), result.metadata
    curve = result.table(LEARNING_CURVE)
    return Trained(curve, backtest, verdict(backtest), figures["setup"], figures["resumed at"])
