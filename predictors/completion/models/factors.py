"""Sensitivities times pressures, or a workload's needs times a setting's strengths."""

import numpy as np

from slackwater.predictors.completion.blending import Estimate
from slackwater.predictors.completion.models import CompletionModel
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix


def learn(training: TrainingMatrix) -> Prior:
    return Prior.single(training.factor_moments.mean, training.factor_moments.covariance)


def fill(training: TrainingMatrix) -> Estimate:
    mean, variance = training.posterior.moments()
    variance += training.posterior.noise
    # For a log-normal value, this has the least expected relative error.
    centre = mean - np.minimum(variance, 1)
    return centre[training.places], np.sqrt(variance)[training.places]


MODEL = CompletionModel(learn, fill)
