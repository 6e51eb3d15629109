"""The rule of thumb: the average workload's profile, scaled to pass through the probes."""

import numpy as np

from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix


def learn(references: TrainingMatrix) -> Prior:
    fit = references.additive
    levels = fit.level_variance * references.sides.T @ references.sides
    noise = fit.noise_variance * np.eye(len(fit.mean))
    return Prior.single(fit.mean, levels + fit.mean_covariance + noise)
