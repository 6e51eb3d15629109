"""Train every arrival model that a trace has labels for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.progress import track
from slackwater.features.arrivals.examples import Examples
from slackwater.features.arrivals.replay import Replay
from slackwater.predictors.arrivals.fitting import calibrated, fit_model
from slackwater.predictors.arrivals.model import THRESHOLD, Model, rule_buckets
from slackwater.predictors.predictor import Predictor

TRAIN_SHARE, TEST_FROM = 0.7, 0.8  # of the cases, by submission; those between calibrate
FEWEST_CASES = 30  # known to the model, and scored, for a backtest to mean anything
MOST_CALIBRATED = MOST_COMPARED = 30_000
NO_LABELS = (
    "no workload has anything to learn from: give a workloads table, such as a job log, "
    "in which some start and end"
)


@dataclass(frozen=True)
class Trained:
    """The model to export, and one that knows nothing from `test_from` on, if history allows."""

    model: Model
    held_out: Model | None = None
    test_from: float = np.inf


def train(workloads: pl.DataFrame, threshold: float = THRESHOLD) -> Predictor:
    """A predictor that has learned from a `workloads` table and knows what is in flight."""
    replay = Replay(workloads)
    trained = train_all(replay, threshold)
    return Predictor({name: each.model for name, each in trained.items()}, replay.tracker())


def train_all(targets: Iterable[Examples], threshold: float = THRESHOLD) -> dict[str, Trained]:
    trained = {
        examples.target.name: train_target(examples, threshold)
        for examples in track(targets, "Training arrival models")
    }
    if not trained:
        raise NotApplicable(NO_LABELS)
    return trained


def train_target(examples: Examples, threshold: float = THRESHOLD) -> Trained:
    """Fit on everything. A fit on the earlier part calibrates, and must beat the usual rule."""
    final = replace(fit_model(examples), threshold=threshold)
    cut, test_from = np.quantile(examples.submitted, [TRAIN_SHARE, TEST_FROM], method="lower")
    past, test = examples.before(cut), examples.since(test_from).sample(MOST_COMPARED).settled()
    if min(np.isfinite(past.value).sum(), len(test)) < FEWEST_CASES:
        return Trained(replace(final, use_rule=True))

    early, later = replace(fit_model(past), threshold=threshold), examples.since(cut)
    held_out = calibrated(early, later.before(test_from).sample(MOST_CALIBRATED))
    ours = [held_out.estimate(*case).bucket for case in zip(test.features, test.limit, strict=True)]
    rule_wins = (rule_answers(early, test) == test.buckets).sum() > (ours == test.buckets).sum()
    blend = calibrated(early, later.sample(MOST_CALIBRATED)).blend
    return Trained(replace(final, blend=blend, use_rule=bool(rule_wins)), held_out, test_from)


def rule_answers(model: Model, cases: Examples) -> np.ndarray:
    """The last similar workload's bucket; for a new tenant, that of most new tenants."""
    said = rule_buckets(cases.features[:, model.rule_columns])
    usual = np.diff(np.cumprod([1, *model.rule[-1], 0])).argmin()
    return np.where(said < 0, usual, said)
