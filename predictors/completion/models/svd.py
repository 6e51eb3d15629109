"""Collaborative filtering as in Quasar: surprise's SVD, on logs, tuned by cross-validation.

The references' gaps are its own estimates. A new row is folded in:
its bias and factors are solved for, with the settings' factors fixed.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from slackwater.predictors.completion.blending import Estimate
from slackwater.predictors.completion.models import CompletionModel
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix

Options = dict[str, float]
GRID: list[Options] = [
    {"n_factors": factors, "lr_all": rate, "reg_all": penalty}
    for factors, rate, penalty in itertools.product(
        PARAMS.svd_factors, PARAMS.svd_learning_rates, PARAMS.svd_penalties
    )
]


@dataclass(frozen=True, eq=False)
class Factors:
    """logs = mean + workloads @ settings.T. The first factor is the workload's bias."""

    mean: np.ndarray
    workloads: np.ndarray
    settings: np.ndarray

    @property
    def fitted(self) -> np.ndarray:
        return self.mean + self.workloads @ self.settings.T


def factorise(logs: np.ndarray, options: Options, epochs: int | None = None) -> Factors:
    from surprise import SVD, Trainset

    rows, columns = np.nonzero(~np.isnan(logs))
    # Gradient descent diverges unless ratings have about the spread that it was designed for.
    scale = max(logs[rows, columns].std() / 2, 1e-3)
    by_row: dict[int, list] = {row: [] for row in range(logs.shape[0])}
    by_column: dict[int, list] = {column: [] for column in range(logs.shape[1])}
    ratings = (logs[rows, columns] / scale).tolist()
    for row, column, rating in zip(rows.tolist(), columns.tolist(), ratings, strict=True):
        by_row[row].append((column, rating))
        by_column[column].append((row, rating))
    train = Trainset(by_row, by_column, *logs.shape, len(rows), (-np.inf, np.inf), {}, {})
    # Its generator of ratings would take half of each epoch's time.
    train.all_ratings = list(train.all_ratings()).__iter__
    epochs = epochs or int(np.clip(PARAMS.svd_updates / len(rows), 20, 100))
    model = SVD(n_epochs=epochs, reg_bu=0, reg_bi=0, random_state=0, **options).fit(train)
    return Factors(
        scale * (train.global_mean + model.bi),
        scale * np.column_stack([model.bu, model.pu]),
        np.column_stack([np.ones(logs.shape[1]), model.qi]),
    )


def tune(logs: np.ndarray) -> tuple[Options, float]:
    """The grid's best options on held-out cells, and their mean squared error there."""
    random = np.random.default_rng(0)
    if np.count_nonzero(~np.isnan(logs)) > PARAMS.svd_tuning_side**2:
        side = round(PARAMS.svd_tuning_side / np.sqrt(np.mean(~np.isnan(logs))))
        logs = logs[np.ix_(*(random.permutation(size)[:side] for size in logs.shape))]
    cells = random.permutation(np.flatnonzero(~np.isnan(logs)))
    if len(cells) < PARAMS.svd_folds:
        return GRID[0], 1.0
    errors = np.empty((len(GRID), len(cells)))
    for fold in range(PARAMS.svd_folds):
        hidden = cells[fold :: PARAMS.svd_folds]
        shown = logs.copy()
        shown.flat[hidden] = np.nan
        for at, options in enumerate(GRID):
            estimates = factorise(shown, options).fitted.flat[hidden]
            errors[at, fold :: PARAMS.svd_folds] = estimates - logs.flat[hidden]
    best = np.nan_to_num(np.abs(errors).mean(axis=1), nan=np.inf).argmin()
    return GRID[best], float(np.mean(errors[best] ** 2))


def _fit(training: TrainingMatrix) -> tuple[np.ndarray, float]:
    """The estimates of the references' cells, and their mean squared error on held-out cells."""
    logs = training.cells.logs
    if "svd" not in training.tuned:
        training.tuned["svd"] = tune(logs)
    options, noise = training.tuned["svd"]
    factors = factorise(logs, options)
    if not np.isfinite(factors.fitted).all():  # what suited a sample diverged on the whole
        factors = factorise(logs, options | {"lr_all": options["lr_all"] / 10})
    return factors.fitted[training.places], noise + 1e-6


def learn(training: TrainingMatrix) -> Prior:
    fitted, noise = _fit(training)
    deviations = fitted - fitted.mean(axis=0)
    covariance = deviations.T @ deviations / len(fitted) + noise * np.eye(len(fitted.T))
    return Prior.single(fitted.mean(axis=0), covariance)


def fill(training: TrainingMatrix) -> Estimate:
    fitted, noise = _fit(training)
    return fitted, np.full(fitted.shape, np.sqrt(noise))


MODEL = CompletionModel(learn, fill)
