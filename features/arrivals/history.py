"""What similar workloads have done so far. Training and the client share this one state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from slackwater.features.arrivals.jobs import CONTEXT, FIELDS
from slackwater.features.arrivals.store import neighbours
from slackwater.features.arrivals.store.features import (
    BRIEF_FEATURES,
    FULL_FEATURES,
    OWN_FEATURES,
    describe,
    is_full,
)
from slackwater.features.arrivals.store.table import (
    COUNT,
    ENDED_KIND,
    LAST_KIND,
    RUNNING,
    START_SUM,
    WAITING,
    WAYS,
    WIDTH,
    restore_rows,
    used_rows,
)
from slackwater.features.arrivals.store.update import SUBMIT, record, replay

CAPACITY = 2**18  # groups remembered, which bounds memory
GROUPS_PER_TENANT = 16  # so the latest jobs of 16,384 tenants are kept
_SIZE = ("nodes", "cpu_request", "memory_request", "gpu_request")
# The ways in which two workloads can be alike. The first two are those of the usual rule.
GROUPINGS = {
    "tenant": ("tenant",),
    "similar": ("tenant", "name", "cpu_request", "time_limit_s"),
    "identical": ("tenant", "name", "category", *_SIZE, "time_limit_s"),
    "name": ("tenant", "name"),
    "stem": ("tenant", "stem", "category"),
    "limit": ("tenant", "time_limit_s"),
    "size": ("tenant", *_SIZE),
    "deployment": ("tenant", "deployment"),
    "sequence": ("tenant", "name", "cpu_request", "time_limit_s", "previous"),
    "trigger": ("tenant", "name", "cpu_request", "time_limit_s", "finished"),
    "hour": ("tenant", "name", "hour"),
    "everyone": ("category", "cpu_request", "time_limit_s"),
}


def groupings_for(jobs: np.ndarray) -> dict[str, int]:
    """Each grouping's fields as bits, less those that these jobs make the same as another."""
    constant = (jobs == jobs[:1]).all(axis=0)
    idle = {field for field, same in zip(FIELDS, constant, strict=True) if same}
    idle -= {"tenant", *CONTEXT}
    chosen: dict[str, int] = {}
    for name, fields in GROUPINGS.items():
        bits = sum(1 << FIELDS.index(field) for field in fields if field not in idle)
        if bits not in chosen.values() or name == "similar":
            chosen[name] = bits
    return chosen


def event_order(times: np.ndarray) -> np.ndarray:
    """The cells of `times` (events x jobs) that are not NaN, in the order of their happening."""
    return np.argsort(times, axis=None, kind="stable")[: np.count_nonzero(~np.isnan(times))]


@dataclass(frozen=True, eq=False)
class FeatureStore:
    """One label's recent values in every group of similar workloads, and their siblings in flight.

    `timed` says that the label is the run time, so that a running sibling's age bounds it. Such a
    store also keeps `tenants`' latest jobs, unless it is from a bundle of version 1.
    """

    groupings: tuple[str, ...]
    keys: np.ndarray
    edges: np.ndarray
    timed: bool
    index: np.ndarray
    groups: np.ndarray
    tenant_index: np.ndarray
    tenants: np.ndarray

    @classmethod
    def empty(
        cls,
        groupings: Mapping[str, int],
        edges: Sequence[float],
        timed: bool,
        capacity: int = CAPACITY,
    ) -> "FeatureStore":
        groups = np.zeros((capacity + 1, WIDTH))  # untouched rows take no memory
        groups[0] = np.nan
        groups[0, [COUNT, WAITING, RUNNING, START_SUM]] = 0
        groups[0, [LAST_KIND, ENDED_KIND]] = 0
        three_edges = np.array([*edges, np.inf, np.inf][:3], np.float64)
        keys, index = np.array([*groupings.values()]), np.zeros((capacity + 1, 2), np.int64)
        rows = max(capacity // GROUPS_PER_TENANT, WAYS) + 1 if timed else 0
        latest = np.zeros((rows, 2), np.int64), np.zeros((rows, neighbours.WIDTH))
        return cls(tuple(groupings), keys, three_edges, timed, index, groups, *latest)

    @cached_property
    def feature_names(self) -> list[str]:
        names = list(OWN_FEATURES)
        for grouping, fields in zip(self.groupings, self.keys, strict=True):
            own = FULL_FEATURES if is_full(fields) else BRIEF_FEATURES
            names += [f"{grouping}.{name}" for name in own]
        return names + list(neighbours.FEATURES) if len(self.tenants) else names

    @cached_property
    def _state(self) -> tuple[Any, ...]:
        grouped = self.index, self.groups, self.keys, self.edges, self.timed
        return *grouped, self.tenant_index, self.tenants

    def describe(self, job: np.ndarray) -> np.ndarray:
        """The features of a workload that is being submitted."""
        out = np.empty(len(self.feature_names), np.float32)
        describe(*self._state, job, out)
        return out

    def latest_jobs(self, job: np.ndarray) -> np.ndarray:
        """A copy of its tenant's row, from a store that keeps `tenants`."""
        return neighbours.copy_of_row(self.tenant_index, self.tenants, job)

    def record(self, job: np.ndarray, event: int, now: float, value: float = np.nan) -> None:
        record(*self._state, job, event, now, value)

    def warm_up(self) -> None:
        """Load the compiled code now, so that no live event waits for it."""
        job = np.zeros(len(FIELDS))
        self.describe(job)
        FeatureStore.empty({"tenant": 1, "similar": 3}, (), False, WAYS).record(job, SUBMIT, 0.0)

    def replay(
        self, jobs: np.ndarray, times: np.ndarray, values: np.ndarray, wanted: np.ndarray
    ) -> np.ndarray:
        """Record a whole trace, and give the features of the `wanted` rows at their submission.

        `times` holds each job's submission, start and end, with NaN for what has not happened.
        Within one instant, submissions come first, so they see nothing of that instant's ends.
        """
        order = event_order(times)
        places = np.full(len(jobs), -1)
        places[wanted] = np.arange(len(wanted))
        out = np.empty((len(wanted), len(self.feature_names)), np.float32)
        replay(*self._state, jobs, order, times, values, places, out)
        return out

    def arrays(self) -> dict[str, np.ndarray]:
        """Everything needed to restore it, without the unused rows."""
        return {
            "groupings": np.array(self.groupings),
            "keys": self.keys,
            "edges": self.edges,
            "timed": np.array(self.timed),
            "index": self.index,
            "groups": used_rows(self.index, self.groups),
            "tenant_index": self.tenant_index,
            "tenants": used_rows(self.tenant_index, self.tenants),
        }

    @classmethod
    def restore(cls, arrays: Mapping[str, np.ndarray]) -> "FeatureStore":
        """A history that shares no changing state with `arrays`."""
        grouped = restore_rows(arrays["index"], arrays["groups"])
        latest = restore_rows(
            arrays.get("tenant_index", np.zeros((0, 2), np.int64)),
            arrays.get("tenants", np.zeros((0, neighbours.WIDTH))),
        )
        names, timed = tuple(arrays["groupings"].tolist()), bool(arrays["timed"])
        return cls(names, arrays["keys"], arrays["edges"], timed, *grouped, *latest)
