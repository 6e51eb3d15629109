"""What is answered about one quantity of one workload."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.units import MINUTE
from slackwater.features.arrivals.targets import Target
from slackwater.predictors.arrivals.distribution import Distribution


@dataclass(slots=True, repr=False)
class Estimate:
    """The likeliest `bucket`, the chance that it is right, and quantiles.

    Lifetimes are in seconds, CPU is a share of the request, and sizes are in VMs or cores.
    """

    target: Target
    distribution: Distribution
    threshold: float
    chosen: int | None = None  # the rule's bucket, where the rule is used
    exceeds: float = 0.0  # the quantity is known to be larger than this
    spent: float = 0.0  # what is estimated is the quantity less this
    probabilities: tuple[float, ...] = field(init=False)
    bucket: int = field(init=False)
    _possible: float = field(init=False)

    def __post_init__(self) -> None:
        chance_over = self.distribution.chance_over
        self._possible = possible = chance_over(self.exceeds) if self.exceeds else 1.0
        over = [min(chance_over(edge + self.spent) / possible, 1.0) for edge in self.target.edges]
        self.probabilities = chances = tuple([a - b for a, b in pairwise([1.0, *over, 0.0])])
        self.bucket = chances.index(max(chances)) if self.chosen is None else self.chosen

    @property
    def confidence(self) -> float:
        return self.probabilities[self.bucket]

    @property
    def reliable(self) -> bool:
        """False where the confidence is under the bundle's threshold: do not act on the bucket."""
        return self.confidence >= self.threshold

    @property
    def label(self) -> str:
        return self.target.buckets[self.bucket]

    @property
    def upper_edge(self) -> float:
        """The top of the bucket. The last one ends at 1 for CPU, and otherwise nowhere."""
        return (*self.target.edges, 1.0 if self.target.kind == "share" else math.inf)[self.bucket]

    def quantile(self, level: float) -> float:
        if self.target.kind == "class":
            raise NotApplicable("a class has no quantiles; use `probabilities`")
        if not 0 < level < 1:
            raise InputError(f"a quantile's level lies between 0 and 1, and {level!r} does not")
        return max(self.distribution.quantile(level, self._possible) - self.spent, 0.0)

    @property
    def q50(self) -> float:
        return self.quantile(0.5)

    @property
    def q90(self) -> float:
        return self.quantile(0.9)

    @property
    def q95(self) -> float:
        return self.quantile(0.95)

    @property
    def q99(self) -> float:
        return self.quantile(0.99)

    def __repr__(self) -> str:
        spread = "" if self.target.kind == "class" else f", q50={self.q50:.4g}, q90={self.q90:.4g}"
        return (
            f"{type(self).__name__}(bucket={self.bucket}, label={self.label!r}, "
            f"confidence={self.confidence:.2f}, reliable={self.reliable}{spread})"
        )


class Duration(Estimate):
    """An estimate of a time in seconds, such as the wait in the queue."""

    __slots__ = ()

    def remaining(self, age_s: float) -> Self:
        """The time that is left once `age_s` of it has passed."""
        if not 0 <= age_s < math.inf:
            raise InputError(f"an age is 0 or more seconds, and {age_s!r} is not")
        age_s += self.spent
        whole = self.distribution
        if age_s >= whole.cap:  # its limit was not enforced
            whole = whole._replace(cap=math.inf)
        chosen = None if age_s else self.chosen
        return replace(self, distribution=whole, chosen=chosen, exceeds=age_s, spent=age_s)


class Lifetime(Duration):
    """An estimate of run time, from start to end."""

    __slots__ = ()

    def time_limit(self, risk: float = 0.01) -> float:
        """The seconds to ask for, in whole minutes, so as to be killed with this chance."""
        if not 0 < risk < 1:
            raise InputError(f"a risk lies between 0 and 1, like 0.01, and {risk!r} does not")
        return max(math.ceil(self.quantile(1 - risk) / MINUTE), 1) * MINUTE
