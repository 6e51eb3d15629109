"""What CPU use to expect of the workloads that have readings."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from slackwater.core.fleet import Fleet
from slackwater.predictors.demand.scenarios import scenario_weights, scenarios

Rule = Callable[..., np.ndarray]


@dataclass(frozen=True, eq=False)
class Outlook:
    """`usage` is workloads x steps without gaps; each step is a scenario, with a weight."""

    row_of: dict[str, int]
    usage: np.ndarray
    weights: np.ndarray
    start_s: int
    step_s: int
    _sizes: dict[Hashable, np.ndarray] = field(default_factory=dict, repr=False)

    @classmethod
    def from_past(cls, past: Fleet) -> "Outlook":
        """History as the future. Workloads that are too new to learn from are left out."""
        past = past.take(~past.too_new())
        usage = scenarios(past["cpu"], past.step_s)
        return cls._of(past, usage, scenario_weights(past.steps, past.step_s))

    @classmethod
    def from_future(cls, future: Fleet) -> "Outlook":
        weights = np.full(future.steps, 1 / future.steps, np.float32)
        return cls._of(future, np.nan_to_num(future["cpu"]), weights)

    @classmethod
    def _of(cls, fleet: Fleet, usage: np.ndarray, weights: np.ndarray) -> "Outlook":
        row_of = {name: row for row, name in enumerate(fleet.names)}
        return cls(row_of, usage, weights, fleet.start_s, fleet.step_s)

    def sizes(self, rule: Rule, *options: Any) -> np.ndarray:
        """`rule(outlook, *options)`, a row for each workload, computed once for all replays."""
        key = (rule, *options)
        if key not in self._sizes:
            self._sizes[key] = rule(self, *options)
        return self._sizes[key]
