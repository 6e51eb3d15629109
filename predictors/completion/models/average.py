"""The baseline: the average workload's profile, scaled to pass through the probes."""

import numpy as np

from slackwater.predictors.completion.blending import Estimate
from slackwater.predictors.completion.models import CompletionModel
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix


def learn(training: TrainingMatrix) -> Prior:
    fit = training.additive
    levels = fit.level_variance * training.sides.T @ training.sides
    noise = fit.noise_variance * np.eye(len(fit.mean))
    return Prior.single(fit.mean, levels + fit.mean_covariance + noise)


def fill(training: TrainingMatrix) -> Estimate:
    fit, sides = training.additive, training.sides
    deviations = training.logs - fit.mean
    weights = ~np.isnan(deviations) @ sides.T + fit.noise_variance / fit.level_variance
    levels = np.nan_to_num(deviations) @ sides.T / weights
    variance = fit.noise_variance * (1 + 1 / weights @ sides) + np.diag(fit.mean_covariance)
    return fit.mean + levels @ sides, np.sqrt(variance)


MODEL = CompletionModel(learn, fill)
