"""The mixture, with more prior weight on training rows whose names resemble the new one's."""

from dataclasses import replace

from slackwater.predictors.completion.models import mixture
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix


def learn(training: TrainingMatrix) -> Prior:
    return replace(mixture.learn(training), name_weight=PARAMS.name_weight)
