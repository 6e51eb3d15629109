"""A mixture with a narrow and a wide component around each training row."""

import numpy as np

from slackwater.core.numerics import squared_distances
from slackwater.predictors.completion.matrix import INTERFERENCE
from slackwater.predictors.completion.models import CompletionModel
from slackwater.predictors.completion.parameters import PARAMS, MixtureShape
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix


def around_rows(training: TrainingMatrix, shape: MixtureShape) -> Prior:
    fit, sides = training.moments, training.sides
    component_means = fit.filled - fit.mean
    flatten = np.eye(len(fit.mean)) - sides.T @ (sides / sides.sum(axis=1)[:, None])
    shapes = component_means @ flatten
    distances = np.maximum(squared_distances(shapes, shapes), 0) / shapes.shape[1]
    order = np.argsort(distances, axis=1)
    neighbours = order[:, 1 : PARAMS.neighbours + 1]
    # What even near twins do not share is noise, of which each setting has its part.
    unlevelled = flatten @ fit.covariance @ flatten
    twins = np.take_along_axis(distances, order[:, :2], axis=1)[:, -1]
    parts = 1 + np.diag(unlevelled) / (np.diag(unlevelled).mean() + 1e-12)
    noise = np.diag(np.median(twins) / 4 * parts)
    common = unlevelled + shape.level_share * (fit.covariance - unlevelled) + shape.noise * noise
    # A row that is mostly imputed cannot be followed as closely as a measured one.
    imputed = fit.gap_variance / (fit.gap_variance + shapes.var() + 1e-12)
    scales = np.array(shape.scales)
    scales[:, 0] += (1 - scales[:, 0]) * imputed / 2
    # So few workloads cannot be all the kinds that there are.
    if len(component_means) < PARAMS.neighbours:
        scales = np.vstack([scales, [1, 1, 0, 0]])
    spread = np.sqrt(np.diag(sides @ fit.covariance @ sides.T)) / sides.sum(axis=1)
    # A more sensitive workload suffers more from each co-runner in proportion. A curve steepens.
    stretches = fit.filled
    if training.matrix.axis != INTERFERENCE:
        stretches = PARAMS.curve_stretch * fit.filled @ flatten
    return Prior(
        fit.mean,
        common,
        component_means,
        neighbours,
        spread[:, None] * sides,
        scales,
        stretches=stretches[:, None] * sides,
    )


def learn(training: TrainingMatrix) -> Prior:
    return around_rows(training, PARAMS.close)


MODEL = CompletionModel(learn)
