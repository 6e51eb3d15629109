"""One target's trained model, as plain arrays."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from slackwater.core.named_arrays import add_prefix, strip_prefix
from slackwater.core.numerics import or_else
from slackwater.features.arrivals.targets import LIFETIME, WAIT, Target
from slackwater.predictors.arrivals import scoring
from slackwater.predictors.arrivals.distribution import Distribution
from slackwater.predictors.arrivals.estimate import Duration, Estimate, Lifetime
from slackwater.predictors.arrivals.network import Network
from slackwater.predictors.arrivals.parameters import PARAMS
from slackwater.predictors.arrivals.recent_errors import Recent, correct
from slackwater.predictors.arrivals.trees import Trees

THRESHOLD = PARAMS.threshold
_UNFIXED = np.empty(0)
_KINDS = {LIFETIME.name: Lifetime, WAIT.name: Duration}


@dataclass(frozen=True, eq=False)
class ArrivalModel:
    """Trees and a network, whose log-odds are weighted by `blend`.

    If `use_rule`, the bucket is that of the last similar workload instead. `rule` has a row for
    each such bucket, and a last for none, with the chance of then passing each edge. `grace` is
    how long a job may outrun its limit. `check_outputs` is what the training libraries gave for
    `check_inputs`, as a self-test of the exported arrays.
    """

    target: Target
    trees: Trees
    network: Network
    blend: np.ndarray
    rule: np.ndarray
    rule_columns: np.ndarray
    check_inputs: np.ndarray
    check_outputs: np.ndarray
    grace: float = math.inf
    whole: bool = False
    tail_exponent: float = 0.0
    use_rule: bool = False
    threshold: float = THRESHOLD

    @cached_property
    def _weights(self) -> tuple[np.ndarray, ...]:
        return (*self.trees, *self.network[:-1])

    @cached_property
    def _constants(self) -> tuple[np.ndarray, ...]:
        cuts, edges = np.array(self.target.cuts, float), np.array(self.target.edges, float)
        return self.blend, np.array([cuts, np.log1p(cuts)]), edges, *self.trees, *self.network

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        return scoring.log_odds(features, *self._weights)

    def network_passing(self, features: np.ndarray) -> np.ndarray:
        """The network's own chance of passing each edge, having passed the one before."""
        cuts, edges = self._constants[1:3]
        outputs = self.log_odds(features)[len(edges) :]
        values, over = scoring.network_survival(outputs, features, self.network.anchors, cuts)
        reached = over[np.searchsorted(values, edges)]
        return reached / np.append(1, reached[:-1])

    def estimate(
        self, features: np.ndarray, limit: float, exceeds: float = 0.0, recent: Recent | None = None
    ) -> Estimate:
        """The answer for one workload. `limit` is its time limit, or negative.

        Given `recent`, a run time is corrected by the model's latest errors for that tenant.
        """
        fixed, chosen = _UNFIXED, None
        if self.use_rule:
            last = int(rule_buckets(features[None, self.rule_columns])[0])
            fixed, chosen = self.rule[last], None if last < 0 or exceeds else last
        survival = scoring.survival(features, fixed, *self._constants)
        if recent:
            correct(survival, *recent)
        cuts, over = survival.tolist()
        cap = limit + self.grace if limit > 0 else math.inf
        distribution = Distribution(cuts, over, cap, self.whole, self.tail_exponent)
        kind = _KINDS.get(self.target.name, Estimate)
        return kind(self.target, distribution, self.threshold, chosen, exceeds)

    def answers_as_trained(self) -> bool:
        found = np.array([self.log_odds(row) for row in self.check_inputs])
        return np.allclose(found, self.check_outputs, rtol=1e-3, atol=1e-3, equal_nan=True)

    def arrays(self) -> dict[str, np.ndarray]:
        return (
            add_prefix("trees", self.trees._asdict())
            | add_prefix("network", self.network._asdict())
            | {_STORED_AS.get(n, n): np.asarray(getattr(self, n)) for n in (*_ARRAYS, *_SCALARS)}
        )

    @classmethod
    def restore(cls, target: Target, arrays: Mapping[str, np.ndarray]) -> "ArrivalModel":
        plain: dict[str, Any] = {name: arrays[_STORED_AS.get(name, name)] for name in _ARRAYS}
        plain |= {name: arrays[_STORED_AS.get(name, name)].item() for name in _SCALARS}
        return cls(
            target,
            Trees(**strip_prefix(arrays, "trees")),
            Network(**strip_prefix(arrays, "network")),
            **plain,
        )


_ARRAYS = ("blend", "rule", "rule_columns", "check_inputs", "check_outputs")
_SCALARS = ("grace", "whole", "tail_exponent", "use_rule", "threshold")
# The names that the bundle's format has for these.
_STORED_AS = {"check_inputs": "probes", "check_outputs": "expected", "tail_exponent": "caution"}


def rule_buckets(last_buckets: np.ndarray) -> np.ndarray:
    """The last similar workload's bucket, else the tenant's last, else -1, from those columns."""
    return np.nan_to_num(or_else(*last_buckets.T), nan=-1).astype(int)
