"""A broad mixture that compares the shapes of rows, whatever their levels."""

from slackwater.predictors.completion.models import CompletionModel, mixture
from slackwater.predictors.completion.parameters import PARAMS
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix


def learn(training: TrainingMatrix) -> Prior:
    return mixture.around_rows(training, PARAMS.broad)


MODEL = CompletionModel(learn)
