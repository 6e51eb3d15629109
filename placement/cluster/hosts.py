"""The machines of a replay."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from slackwater.core.hosts import HostType, split_labels
from slackwater.placement.cluster.job import CPU, GPU, MEMORY


@dataclass(frozen=True, eq=False)
class Hosts:
    """`capacity` is hosts x (CPU, MEMORY, GPU, SLOTS), and infinite where there is no limit."""

    names: list[str]
    capacity: np.ndarray
    labels: list[frozenset[str]]
    _masks: dict[str | None, np.ndarray] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls,
        cpu: ArrayLike,
        memory: ArrayLike = math.inf,
        gpu: ArrayLike = 0,
        slots: ArrayLike = math.inf,
        *,
        labels: Sequence[str | None] | None = None,
        names: Sequence[str] | None = None,
    ) -> "Hosts":
        """Each resource is one number, or one for each host. A host's name is also a label."""
        columns = np.broadcast_arrays(np.atleast_1d(cpu), memory, gpu, slots)
        capacity = np.stack(columns, axis=1).astype(float)
        names = names or [f"host-{host}" for host in range(len(capacity))]
        given = zip(labels or [None] * len(names), names, strict=True)
        return cls(list(names), capacity, [split_labels(text) | {name} for text, name in given])

    @classmethod
    def from_table(cls, hosts: pl.DataFrame) -> "Hosts":
        """From the `hosts` table."""
        return cls.of(
            hosts["cpu"].to_numpy(),
            hosts["memory"].fill_null(math.inf).to_numpy(),
            hosts["gpu"].fill_null(0).to_numpy(),
            hosts["workloads"].cast(float).fill_null(math.inf).to_numpy(),
            labels=hosts["labels"].to_list(),
            names=hosts["host"].to_list(),
        )

    @classmethod
    def from_types(cls, types: Sequence[HostType], counts: Sequence[int]) -> "Hosts":
        rows = [(t.cpu, t.memory or math.inf, t.gpu, t.workloads or math.inf) for t in types]
        labels = np.repeat(["|".join(sorted(t.labels)) for t in types], counts).tolist()
        return cls.of(*np.repeat(rows, counts, axis=0).T, labels=labels)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def cores(self) -> float:
        return self.capacity[:, CPU].sum()

    def sample(self, count: int) -> "Hosts":
        """That many hosts in the same mix, repeating some if there are too few."""
        return self.take(np.arange(count) * len(self) // count)

    def take(self, rows: np.ndarray) -> "Hosts":
        return Hosts(
            [self.names[r] for r in rows], self.capacity[rows], [self.labels[r] for r in rows]
        )

    def partitions(self) -> list[np.ndarray]:
        """The hosts that have the same labels, their names aside; each from the smallest up."""
        groups: dict[frozenset[str], list[int]] = {}
        for host in np.lexsort(self.capacity.T[[MEMORY, CPU, GPU]]).tolist():
            groups.setdefault(self.labels[host] - {self.names[host]}, []).append(host)
        return [np.array(group) for group in groups.values()]

    def mask(self, allowed: str | None) -> np.ndarray:
        """The hosts that have any label in `a|b`, or all of them. Equal texts share one array."""
        if allowed not in self._masks:
            wanted = split_labels(allowed)
            self._masks[allowed] = np.array([not wanted or bool(wanted & s) for s in self.labels])
        return self._masks[allowed]
