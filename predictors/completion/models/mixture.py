"""A new workload is a near twin of a known one, or else a looser variation on one."""

import numpy as np

from slackwater.core.numerics import squared_distances
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix

NEIGHBOURS = 6
# Shares of the common covariance, of the levels' variance and of the neighbours' spread.
LAYERS = np.array([[0.02, 0.01, 0.1], [0.2, 0.3, 0.5]])


def learn(references: TrainingMatrix) -> Prior:
    fit, sides = references.moments, references.sides
    anchors = fit.filled - fit.mean
    levels = anchors @ sides.T / sides.sum(axis=1)
    shapes = anchors - levels @ sides
    neighbours = np.argsort(squared_distances(shapes, shapes), axis=1)[:, 1 : NEIGHBOURS + 1]
    # An anchor that is mostly guessed cannot be followed as closely as a measured one.
    guessed = fit.doubt / (fit.doubt + shapes.var() + 1e-12)
    layers = LAYERS.copy()
    layers[:, 0] += (1 - layers[:, 0]) * guessed / 2
    if len(anchors) < NEIGHBOURS:  # so few workloads cannot be all the kinds that there are
        layers = np.vstack([layers, [1, 0, 0]])
    spread = levels.std(axis=0)[:, None] * sides
    return Prior(fit.mean, fit.covariance, anchors, neighbours, spread, layers)
