"""Constrained max-min fairness, as in Choosy."""

from typing import Literal

from slackwater.placement.cluster.job import CPU, GPU, MEMORY
from slackwater.placement.policies.orders._fair import Fair


class Cmmf(Fair):
    """A share is the tenant's part of one resource, whatever it holds of the others."""

    rule = "cmmf"

    def __init__(
        self, weights: str = "", resource: Literal["cpu", "memory", "gpu"] = "cpu"
    ) -> None:
        super().__init__(weights)
        self.resource = {"cpu": CPU, "memory": MEMORY, "gpu": GPU}[resource]


POLICY = Cmmf
