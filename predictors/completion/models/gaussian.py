"""Rows of logs as draws from one distribution with a full covariance."""

from slackwater.predictors.completion.history import History
from slackwater.predictors.completion.prior import Prior


def learn(history: History) -> Prior:
    return Prior.single(history.moments.mean, history.moments.covariance)
