"""The mixture, with more prior weight on training rows whose names resemble the new one's."""

from dataclasses import replace

from slackwater.predictors.completion.models import CompletionModel, mixture
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix
from slackwater.predictors.completion.traits import NAMES


def learn(training: TrainingMatrix) -> Prior:
    return replace(mixture.learn(training), similarity_weight=PARAMS.name_weight)


MODEL = CompletionModel(learn, traits=NAMES)
