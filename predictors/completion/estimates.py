"""One model's estimates, of new rows or of the references' own gaps."""

from collections.abc import Sequence

import numpy as np

from slackwater.predictors.completion.blending import Estimate
from slackwater.predictors.completion.matrix import INTERFERENCE
from slackwater.predictors.completion.models import all_models
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix

_BATCH_CELLS = 1_000_000  # about the size of the arrays with which a batch is conditioned


def of_rows(
    training: TrainingMatrix,
    model: str,
    prior: Prior,
    names: Sequence[str],
    columns: np.ndarray,
    logs: np.ndarray,
) -> Estimate:
    """Rows x settings for the named workloads, given `logs` at `columns`, both rows x probes."""
    kind = all_models()[model].traits
    by_name = {name: training.similarity(name, kind) for name in set(names)}
    centre, spread = prior.predict(columns, logs, np.array([by_name[name] for name in names]))
    return _within_reach(training, centre, columns, logs), spread


def of_any_rows(
    training: TrainingMatrix, model: str, prior: Prior, names: Sequence[str], logs: np.ndarray
) -> Estimate:
    """The same from rows x settings, NaN where unknown. Rows with as many probes go together."""
    centre, spread = np.empty((2, *logs.shape))
    counts = (~np.isnan(logs)).sum(axis=1)
    for count in set(counts.tolist()):
        alike = np.flatnonzero(counts == count)
        size = max(_BATCH_CELLS // (logs.shape[1] * (count + len(training.logs) + 200)), 1)
        for batch in np.split(alike, range(size, len(alike), size)):
            columns = np.nonzero(~np.isnan(logs[batch]))[1].reshape(len(batch), count)
            known, own = logs[batch[:, None], columns], [names[row] for row in batch]
            centre[batch], spread[batch] = of_rows(training, model, prior, own, columns, known)
    return centre, spread


def of_gaps(training: TrainingMatrix, model: str, rows: np.ndarray) -> Estimate:
    """These references x settings."""
    found, names = all_models()[model], training.matrix.workloads
    if found.fill:
        centre, spread = found.fill(training)
        return centre[rows].clip(*_extremes(training)), spread[rows]
    own = [names[row] for row in rows]
    return of_any_rows(training, model, found.learn(training), own, training.logs[rows])


def _extremes(training: TrainingMatrix) -> tuple[float, float]:
    """A little beyond all that was measured.

    Run times get more room: the slowest workload may not have been run in the slowest setting.
    """
    low, high = np.nanmin(training.logs), np.nanmax(training.logs)
    slack = (high - low) * PARAMS.range_slack / len(training.logs)
    if training.matrix.axis != INTERFERENCE:
        slack += np.ptp(training.additive.mean)
    return low - slack, high + slack


def _within_reach(
    training: TrainingMatrix, centre: np.ndarray, columns: np.ndarray, logs: np.ndarray
) -> np.ndarray:
    """Estimates pass the references' range by little more than the probes themselves do."""
    low, high = training.ranges
    slack = (high - low) * PARAMS.range_slack / len(training.logs) + PARAMS.min_range
    width = high - low + PARAMS.min_range
    beyond = np.maximum([low[columns] - logs, logs - high[columns]], 0)
    # A probe's excess carries over as it is, or in proportion to each setting's range.
    as_is, shares = (
        part.max(axis=2, initial=0, keepdims=True) for part in (beyond, beyond / width[columns])
    )
    below, above = slack + np.maximum(as_is, shares * width)
    return centre.clip(low - below, high + above)
