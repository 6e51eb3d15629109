"""Rows of logs as draws from one distribution with a full covariance."""

from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.references import References


def learn(references: References) -> Prior:
    return Prior.single(references.moments.mean, references.moments.covariance)
