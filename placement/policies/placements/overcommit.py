"""A fixed overcommitment of CPU, as in OpenStack Nova."""

from typing import Annotated

from pydantic import Field

from slackwater.placement.policies.placements.requests import Fit, Requests
from slackwater.predictors.demand.sizing import OVERCOMMIT_RATIO


class Overcommit(Requests):
    """Each core may be requested `ratio` times."""

    def __init__(
        self, ratio: Annotated[float, Field(ge=1, le=1e6)] = OVERCOMMIT_RATIO, fit: Fit = "worst"
    ) -> None:
        super().__init__(fit)
        self.cpu_ratio = ratio


POLICY = Overcommit
