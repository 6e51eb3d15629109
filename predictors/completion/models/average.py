"""The baseline: the average workload's profile, scaled to pass through the probes."""

import numpy as np

from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix


def learn(training: TrainingMatrix) -> Prior:
    fit = training.additive
    levels = fit.level_variance * training.sides.T @ training.sides
    noise = fit.noise_variance * np.eye(len(fit.mean))
    return Prior.single(fit.mean, levels + fit.mean_covariance + noise)
