"""Rows of logs as draws from one distribution with a full covariance."""

from slackwater.predictors.completion.models import CompletionModel
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix


def learn(training: TrainingMatrix) -> Prior:
    return Prior.single(training.moments.mean, training.moments.covariance)


MODEL = CompletionModel(learn)
