"""Placing by what workloads do at the same moments."""

from typing import Annotated

import numpy as np
from pydantic import Field

from slackwater.core.errors import InputError
from slackwater.core.units import parse_share
from slackwater.placement.policies.placements._predicted import ROUNDING, Predicted
from slackwater.placement.pressure import pressure
from slackwater.placement.replay.job import Job

# Gentler than in a plan: online, the scenarios that will matter on a host are not yet known.
STEEPNESS = 5.0


class Joint(Predicted):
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
        outlook = self.view.predictions.outlook
        self._weights = outlook.weights if outlook else np.ones(1, np.float32)
        self.curves = np.zeros((len(self.cores), len(self._weights)), np.float32)
        self._pressures = np.tile(self._weights, (len(self.cores), 1))  # of the curves, weighted
        self._totals = np.ones(len(self.cores))
        self._core_counts = np.unique(self.cores)

    def summarise(self, curves: np.ndarray) -> np.ndarray:
        place = curves.shape[-1] - 1 - int(self.risk * curves.shape[-1])
        return np.partition(curves, place)[..., place]

    def curves_changed(self, host: int) -> None:
        super().curves_changed(host)
        self._pressures[host] = self._weights * pressure(
            self.curves[host], self.cores[host], self.steepness
        )
        self._totals[host] = self._pressures[host].sum()

    def score(self, job: Job, hosts: np.ndarray) -> np.ndarray:
        """What the job adds to each host's pressure: one matrix-vector product."""
        size, cores = self.size_of(job), self.cores[hosts]
        if isinstance(size, np.ndarray):
            rises = (
                pressure(size[:, None], self._core_counts.astype(np.float32), self.steepness) - 1
            )
            added = (self._pressures @ rises)[hosts, np.searchsorted(self._core_counts, cores)]
        else:
            added = self._totals[hosts] * (pressure(np.asarray(size), cores, self.steepness) - 1)
        return added * pressure(self.flat[hosts], cores, self.steepness).astype(float)

    def choose(self, job: Job, hosts: np.ndarray) -> int | None:
        hosts = hosts[np.argsort(self.score(job, hosts), kind="stable")]
        if self.load(job, hosts[:1])[0] <= ROUNDING:  # nearly always, and far cheaper to learn
            return hosts[0]
        hosts = hosts[self.accepts(job, hosts)]
        return hosts[0] if len(hosts) else None

    def least_loaded(self, job: Job, hosts: np.ndarray) -> int:
        return hosts[self.score(job, hosts).argmin()]


POLICY = Joint
