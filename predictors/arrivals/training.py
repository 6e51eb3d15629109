"""Train every arrival model that a trace has labels for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from slackwater.core.backtest.selection import select
from slackwater.core.backtest.splits import train_calibration_test
from slackwater.core.errors import NotApplicable
from slackwater.core.progress import track
from slackwater.features.arrivals.examples import Examples
from slackwater.features.arrivals.training_set import NO_LABELS
from slackwater.predictors.arrivals.fitting import calibrated, fit_model
from slackwater.predictors.arrivals.model import THRESHOLD, ArrivalModel, rule_buckets
from slackwater.predictors.arrivals.parameters import PARAMS

LEARNED, BASELINE = "learned", "last-similar"


@dataclass(frozen=True)
class TrainedTarget:
    """The model to export, and one that knows nothing of the test period, if history allows."""

    model: ArrivalModel
    held_out: ArrivalModel | None = None


def train_all(
    targets: Iterable[Examples], threshold: float = THRESHOLD
) -> dict[str, TrainedTarget]:
    trained = {
        examples.target.name: train_target(examples, threshold)
        for examples in track(targets, "Training arrival models")
    }
    if not trained:
        raise NotApplicable(NO_LABELS)
    return trained


def train_target(examples: Examples, threshold: float = THRESHOLD) -> TrainedTarget:
    """Fit on everything. A fit on the earlier part calibrates, and must beat the usual rule."""
    past, middle, test = split(examples)
    if min(np.isfinite(past.value).sum(), len(test)) < PARAMS.min_cases:
        return TrainedTarget(replace(fit_model(examples), threshold=threshold, use_rule=True))

    held_out = calibrated(replace(fit_model(past), threshold=threshold), middle)
    ours = [held_out.estimate(*case).bucket for case in zip(test.features, test.limit, strict=True)]
    said = {LEARNED: ours, BASELINE: rule_answers(held_out, test)}
    # Only the exported model follows this choice; the scores are of each side on its own.
    chosen = select({name: (test.buckets != said[name]).sum() for name in said}, LEARNED)
    tuned = calibrated(held_out, examples.since(past.now).sample(PARAMS.max_held_out))
    final = replace(fit_model(examples), threshold=threshold, use_rule=chosen == BASELINE)
    final = replace(final, blend=tuned.blend, tail_exponent=tuned.tail_exponent)
    return TrainedTarget(final, held_out)


def split(examples: Examples) -> tuple[Examples, Examples, Examples]:
    """The cases to train, to calibrate and to test on. Each part knows nothing of the next."""
    past, middle, test = train_calibration_test(examples, PARAMS.train_share, PARAMS.test_from)
    return past, middle.sample(PARAMS.max_held_out), test.sample(PARAMS.max_held_out).settled()


def rule_answers(model: ArrivalModel, cases: Examples) -> np.ndarray:
    """The last similar workload's bucket; for a new tenant, that of most new tenants."""
    said = rule_buckets(cases.features[:, model.rule_columns])
    usual = np.diff(np.cumprod([1, *model.rule[-1], 0])).argmin()
    return np.where(said < 0, usual, said)
