"""The mixture, leaning towards known workloads whose names share words with the new one's."""

from dataclasses import replace

from slackwater.predictors.completion.history import History
from slackwater.predictors.completion.models import mixture
from slackwater.predictors.completion.prior import Prior

NAME_WEIGHT = 4.0  # log odds for a name that shares every word, against one that shares none


def learn(history: History) -> Prior:
    return replace(mixture.learn(history), name_weight=NAME_WEIGHT)
