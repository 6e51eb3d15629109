"""A host's summed usage plus some standard deviations, after "Take it to the limit"."""

from typing import Annotated

import numpy as np
from pydantic import Field

from slackwater.placement.policies.footprint import Footprint
from slackwater.placement.policies.placements._predicted import Fit, Predicted
from slackwater.predictors.demand.scenarios import DemandScenarios
from slackwater.predictors.demand.sizing import SIGMAS

MAX_STEPS = 1024


class NSigma(Predicted):
    """The mean plus `n` deviations of a host's summed history stays within its cores."""

    def __init__(
        self, n: Annotated[float, Field(ge=0, le=100)] = SIGMAS, fit: Fit = "worst"
    ) -> None:
        super().__init__(fit)
        self.n = n

    def footprint(self, demand: DemandScenarios) -> Footprint:
        """The swing is scaled so that a host's level is `sizing.n_sigma` of its summed usage."""
        steps = np.random.default_rng(0).permutation(len(demand.weights))[:MAX_STEPS]
        usage = np.nan_to_num(demand.readings[:, steps])
        mean = usage.mean(axis=1, keepdims=True)
        return Footprint(mean, swing=(usage - mean) * (self.n / max(len(steps) - 1, 1) ** 0.5))


POLICY = NSigma
