"""What a forecaster is, and where they are found."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np

from slackwater.core.registry import Registry
from slackwater.predictors.forecast.history import History


class Forecaster(ABC):
    """A model of a history's target. Each file in `models/` names its class `FORECASTER`."""

    #: It is fitted series by series, and so is backtested on a sample when run on a whole fleet.
    slow: ClassVar[bool] = False

    def fit(self, history: History, hours: int) -> Self:
        """Learn what all series share, for forecasts of up to `hours`. Most models need nothing."""
        return self

    @abstractmethod
    def predict(self, history: History, hours: int) -> np.ndarray:
        """Series x periods x `history.levels`, of `history.trailing` at the target's leads.

        The history may be longer than the one that was fitted. NaN means "cannot say", and is
        replaced by a fallback. Quantiles are sorted afterwards.
        """


FORECASTERS: Registry[type[Forecaster]] = Registry(
    "model", "slackwater.predictors.forecast.models", "FORECASTER", {"expert_mixture": "mixture"}
)
