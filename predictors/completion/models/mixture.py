"""A mixture with a narrow and a wide component around each training row."""

import numpy as np

from slackwater.core.numerics import squared_distances
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix


def learn(training: TrainingMatrix) -> Prior:
    fit, sides = training.moments, training.sides
    component_means = fit.filled - fit.mean
    levels = component_means @ sides.T / sides.sum(axis=1)
    shapes = component_means - levels @ sides
    neighbours = np.argsort(squared_distances(shapes, shapes), axis=1)[:, 1 : PARAMS.neighbours + 1]
    # A row that is mostly imputed cannot be followed as closely as a measured one.
    imputed = fit.gap_variance / (fit.gap_variance + shapes.var() + 1e-12)
    covariance_scales = np.array(PARAMS.covariance_scales)
    covariance_scales[:, 0] += (1 - covariance_scales[:, 0]) * imputed / 2
    # So few workloads cannot be all the kinds that there are.
    if len(component_means) < PARAMS.neighbours:
        covariance_scales = np.vstack([covariance_scales, [1, 0, 0]])
    spread = levels.std(axis=0)[:, None] * sides
    return Prior(fit.mean, fit.covariance, component_means, neighbours, spread, covariance_scales)
