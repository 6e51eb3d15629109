"""Everything that is predicted about one workload."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from slackwater.core.errors import InputError
from slackwater.features.arrivals.history import FeatureStore
from slackwater.features.arrivals.queue.state import Queue
from slackwater.predictors.arrivals.drivers import Driver, drivers
from slackwater.predictors.arrivals.estimate import Duration, Estimate, Lifetime
from slackwater.predictors.arrivals.model import ArrivalModel
from slackwater.predictors.arrivals.recent_errors import Recent


@dataclass(slots=True, repr=False, eq=False)
class Answer:
    """An estimate for each target, or None where the trace had no labels for it.

    Features are read when the question is asked. A model runs when its estimate is first used.
    """

    _models: Mapping[str, ArrivalModel]
    _histories: Mapping[str, FeatureStore | Queue]
    _features: Mapping[str, np.ndarray]
    _limit: float
    _exceeds: Mapping[str, float]
    _recent: Recent | None
    _estimates: dict[str, Estimate] = field(default_factory=dict)

    def get(self, target: str) -> Estimate | None:
        if target in self._models and target not in self._estimates:
            known = self._features[target], self._limit, self._exceeds.get(target, 0.0)
            recent = self._recent if target == "lifetime" else None
            self._estimates[target] = self._models[target].estimate(*known, recent)
        return self._estimates.get(target)

    @property
    def lifetime(self) -> Lifetime | None:
        return cast("Lifetime | None", self.get("lifetime"))

    @property
    def wait(self) -> Duration | None:
        """Seconds from when it is eligible until it starts."""
        return cast("Duration | None", self.get("wait"))

    @property
    def cpu_mean(self) -> Estimate | None:
        return self.get("cpu_mean")

    @property
    def cpu_p95(self) -> Estimate | None:
        return self.get("cpu_p95")

    @property
    def deployment_vms(self) -> Estimate | None:
        return self.get("deployment_vms")

    @property
    def deployment_cores(self) -> Estimate | None:
        return self.get("deployment_cores")

    @property
    def workload_class(self) -> Estimate | None:
        return self.get("workload_class")

    def drivers(self, target: str = "lifetime", count: int = 5) -> list[Driver]:
        """The features that did most to raise or lower the confidence in the answered bucket."""
        if (estimate := self.get(target)) is None:
            raise InputError(f"no model for {target!r}; there are {', '.join(self._models)}")
        names = self._histories[target].feature_names
        return drivers(self._models[target], names, self._features[target], estimate.bucket)[:count]

    def __repr__(self) -> str:
        return f"Answer({', '.join(f'{name}={self.get(name)}' for name in self._models)})"
