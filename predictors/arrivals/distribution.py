"""A predicted survival function, known at cuts and interpolated between them."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import neg
from typing import NamedTuple


class Distribution(NamedTuple):
    """`over[i]` is the chance of exceeding `cuts[i]`. Nothing exceeds `cap`.

    Between cuts the chance falls evenly with log(1 + value). Past the last, it halves whenever
    the value doubles.
    """

    cuts: Sequence[float]
    over: Sequence[float]
    cap: float = math.inf
    whole: bool = False  # it takes only whole numbers
    tail_exponent: float = 0.0  # calibrates the upper quantiles; 0 leaves them as predicted

    def _span(self, cut: int) -> tuple[float, float, float, float]:
        low, before = (self.cuts[cut - 1], self.over[cut - 1]) if cut else (0.0, 1.0)
        return math.log1p(low), math.log1p(self.cuts[cut]), before, self.over[cut]

    def chance_over(self, value: float) -> float:
        if value >= self.cap:
            return 0.0
        cut = bisect_right(self.cuts, value)
        if cut == len(self.cuts):
            return self.over[-1] * self.cuts[-1] / value
        low, high, before, after = self._span(cut)
        return before + (after - before) * (math.log1p(value) - low) / (high - low)

    def quantile(self, level: float, possible: float = 1.0) -> float:
        """A quantile of the upper part of the distribution, which has the chance `possible`."""
        chance = 1 - level
        widening = min(2 * chance, 1.0) ** self.tail_exponent
        value = self._exceeded_with(possible * chance * widening)
        return math.ceil(value) if self.whole else value

    def _exceeded_with(self, chance: float) -> float:
        cut = bisect_left(self.over, -chance, key=neg)
        if cut == len(self.cuts):
            return min(self.cuts[-1] * self.over[-1] / chance, self.cap)
        low, high, before, after = self._span(cut)
        along = (before - chance) / (before - after) if before > after else 0.0
        return min(math.expm1(low + (high - low) * along), self.cuts[cut], self.cap)
