"""Placing by what workloads do at the same moments.

A host's pressure is the weighted sum, over scenarios, of exp(steepness x load / cores): a smooth
stand-in for overload. Because exp(a + b) = exp(a) exp(b), what a newcomer adds to every host is
one matrix-vector product.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from slackwater.core.errors import InputError
from slackwater.core.units import parse_share
from slackwater.placement.cluster.job import Job
from slackwater.placement.policies.placements._predicted import SIZE_ROUNDING, OnScenarios, Size

# Gentle, because the scenarios that will matter on a host are not yet known.
STEEPNESS = 5.0
HIGHEST_FILL = 3.0  # keeps a product of two pressures inside float32


class Joint(OnScenarios):
    """The host to which it adds the least pressure, summed over the scenarios of history.

    A host accepts it while no more than `risk` of the scenarios overload the host.
    """

    def __init__(
        self, risk: str = "1%", steepness: Annotated[float, Field(gt=0, le=10)] = STEEPNESS
    ) -> None:
        super().__init__()
        self.risk, self.steepness = parse_share(risk), steepness
        if self.risk >= 1:
            raise InputError(f"a risk of {risk} is no limit; write one like 1%")

    def begin(self) -> None:
        super().begin()
        self._pressures = np.tile(self.weights, (len(self.cores), 1))  # of the curves, weighted
        self._totals = np.ones(len(self.cores))
        self._core_counts = np.unique(self.cores)

    def summarise(self, curves: np.ndarray) -> np.ndarray:
        place = curves.shape[-1] - 1 - int(self.risk * curves.shape[-1])
        return np.partition(curves, place)[..., place]

    def _pressure(self, load: Size, cores: Size) -> np.ndarray:
        return np.exp(self.steepness * np.minimum(load / cores, HIGHEST_FILL), dtype=np.float32)

    def curves_changed(self, host: int) -> None:
        super().curves_changed(host)
        self._pressures[host] = self.weights * self._pressure(self.curves[host], self.cores[host])
        self._totals[host] = self._pressures[host].sum()

    def score(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        """What the job adds to each host's pressure."""
        size, cores = self.size_of(job), self.cores[hosts]
        if isinstance(size, np.ndarray):
            rises = self._pressure(size[:, None], self._core_counts.astype(np.float32)) - 1
            added = (self._pressures @ rises)[hosts, np.searchsorted(self._core_counts, cores)]
        else:
            added = self._totals[hosts] * (self._pressure(size, cores) - 1)
        return added * self._pressure(self.flat[hosts], cores).astype(float)

    def choose(self, job: Job, hosts: np.ndarray) -> int | None:
        hosts = hosts[np.argsort(self.score(job, hosts), kind="stable")]
        if self.load(job, hosts[:1])[0] <= SIZE_ROUNDING:  # nearly always, and far cheaper to learn
            return hosts[0]
        hosts = hosts[self.accepts(job, hosts)]
        return hosts[0] if len(hosts) else None

    def least_loaded(self, job: Job, hosts: np.ndarray) -> int:
        return hosts[self.score(job, hosts).argmin()]


POLICY = Joint
