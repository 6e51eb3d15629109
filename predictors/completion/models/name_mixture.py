"""The mixture, with more prior weight on training rows whose names resemble the new one's."""

from dataclasses import replace

from slackwater.predictors.completion.models import mixture
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix

NAME_WEIGHT = 4.0  # log odds for a name that shares every word, against one that shares none


def learn(training: TrainingMatrix) -> Prior:
    return replace(mixture.learn(training), name_weight=NAME_WEIGHT)
