"""Point-in-time features of past workloads, with what became of them and when that was known."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from slackwater.features.arrivals.targets import Target


@dataclass(frozen=True, eq=False)
class Examples:
    """One target's cases, in order of submission, as they stood at `now`. Times are seconds.

    `rows` point into the workloads table. A `value` is infinite while it is unknown. A duration
    counts from `started`, which for a wait is when the job became eligible.
    """

    target: Target
    names: np.ndarray
    now: float
    rows: np.ndarray
    features: np.ndarray
    submitted: np.ndarray
    started: np.ndarray
    known: np.ndarray
    value: np.ndarray
    limit: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def arrays(self) -> dict[str, np.ndarray]:
        """For storage. Features are logarithms and shares, of which three digits are plenty."""
        stored = replace(self, features=self.features.astype(np.float16))
        return {field.name: np.asarray(getattr(stored, field.name)) for field in fields(self)[1:]}

    @classmethod
    def restore(cls, target: Target, arrays: Mapping[str, Any]) -> "Examples":
        stored = cls(target, **arrays)
        return replace(stored, now=float(stored.now), features=stored.features.astype(np.float32))

    def take(self, chosen: np.ndarray | slice) -> "Examples":
        cases = {field.name: getattr(self, field.name)[chosen] for field in fields(self)[3:]}
        return replace(self, **cases)

    def sample(self, most: int) -> "Examples":
        """At most so many cases, at random."""
        return self if len(self) <= most else self.take(sample_positions(len(self), most))

    def since(self, moment: float) -> "Examples":
        return self.take(slice(np.searchsorted(self.submitted, moment), None))

    def before(self, moment: float) -> "Examples":
        """The cases as they stood just before a moment."""
        past = self.take(slice(np.searchsorted(self.submitted, moment)))
        return replace(past, now=moment, value=np.where(past.known < moment, past.value, np.inf))

    def column(self, name: str) -> np.ndarray:
        return self.features[:, self.names.tolist().index(name)]

    @property
    def censoring_time(self) -> np.ndarray:
        """Counted from its start: the largest value that each case could have shown by now."""
        if self.target.kind == "seconds":
            # A job that was cancelled in the queue was watched only until then.
            until = np.where(np.isinf(self.value), np.minimum(self.known, self.now), self.now)
            return until - self.started
        return np.where(np.isfinite(self.value), np.inf, -np.inf)

    def outcomes(self, cuts: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Cases x cuts: whether it passed the cut, and whether that counts.

        It counts if the case passed the cut before and began early enough to pass this one. To
        count a late starter only because it ended would make everything look short.
        """
        passed = self.value[:, None] > np.array(cuts)
        reached = np.hstack([np.ones((len(self), 1), bool), passed[:, :-1]])
        return passed, reached & (self.censoring_time[:, None] > np.array(cuts))

    def settled(self) -> "Examples":
        """The cases whose bucket is known, less late starters, of which only the short show."""
        seen_for, longest = self.censoring_time, self.target.edges[-1]
        enough = min(longest, seen_for.max(initial=0) / 2)
        chosen = (seen_for > longest) | ((seen_for >= enough) & np.isfinite(self.value))
        return self.take(chosen)

    @property
    def buckets(self) -> np.ndarray:
        return np.searchsorted(self.target.edges, self.value)


def sample_positions(count: int, most: int) -> np.ndarray:
    """Up to `most` positions in order, drawn at random so that no schedule beats against them."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])
