"""The mixture, leaning towards known workloads whose names share words with the new one's."""

from dataclasses import replace

from slackwater.predictors.completion.models import mixture
from slackwater.predictors.completion.prior import Prior
from slackwater.predictors.completion.training_matrix import TrainingMatrix

NAME_WEIGHT = 4.0  # log odds for a name that shares every word, against one that shares none


def learn(references: TrainingMatrix) -> Prior:
    return replace(mixture.learn(references), name_weight=NAME_WEIGHT)
