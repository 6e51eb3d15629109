"""Rows of logs as draws from one distribution with a full covariance."""

from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix


def learn(references: TrainingMatrix) -> Prior:
    return Prior.single(references.moments.mean, references.moments.covariance)
