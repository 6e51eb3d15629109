"""The rule of thumb: the average workload's profile, scaled to pass through the probes."""

import numpy as np

from slackwater.predictors.completion.history import History
from slackwater.predictors.completion.prior import Prior


def learn(history: History) -> Prior:
    fit = history.additive
    levels = fit.level_variance * history.sides.T @ history.sides
    noise = fit.noise_variance * np.eye(len(fit.mean))
    return Prior.single(fit.mean, levels + fit.mean_covariance + noise)
