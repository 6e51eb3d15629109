"""The mixture, with more prior weight on workloads whose resource profiles resemble this one's."""

from dataclasses import replace

from slackwater.predictors.completion.models import CompletionModel, mixture
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix
from slackwater.predictors.completion.traits import PROFILE


def learn(training: TrainingMatrix) -> Prior:
    return replace(mixture.learn(training), similarity_weight=PARAMS.trait_weight)


MODEL = CompletionModel(learn, traits=PROFILE)
