"""A question and a fleet's past, as the arrays that packing works on."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
import polars as pl

from slackwater.bundle.as_of import Bundle
from slackwater.core.kubernetes import pod_of
from slackwater.core.quantiles import weighted_quantile
from slackwater.core.units import DAY, HOUR, format_bytes
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.pack.kernel import Limits
from slackwater.placement.pack.spec import DEFAULT_POLICY, PlanSpec
from slackwater.placement.policies.placements.requests import Requests
from slackwater.placement.policies.policy import Policy
from slackwater.predictors.demand import sizing
from slackwater.predictors.demand.demand import Demand
from slackwater.predictors.demand.scenarios import DemandScenarios

# What a host can run out of, whatever the risk.
HARD_RESOURCES = ("memory", "gpu", "workloads", "cpu requests")
WIDEST_SPREAD = 10  # by default a failed host may take down a tenth of an owner's replicas
UNLIMITED = 1e18  # compiled code assumes that numbers are finite


@dataclass(frozen=True, eq=False)
class Problem:
    """The demand that fits some host, and the reason for each known workload that does not."""

    spec: PlanSpec
    demand: Demand
    eligible: np.ndarray  # workloads x host types
    unplaced: dict[str, str]

    @classmethod
    def of(cls, bundle: Bundle, spec: PlanSpec) -> "Problem":
        demand = bundle.demand(spec)
        eligible, unplaced = _eligibility(demand, spec)
        if not eligible.any(axis=1).all():
            placed = np.flatnonzero(eligible.any(axis=1))
            demand, eligible = demand.take(placed), eligible[placed]
        return cls(spec, demand, eligible, unplaced)

    def __len__(self) -> int:
        return len(self.demand)

    @property
    def names(self) -> np.ndarray:
        return self.demand.names

    @cached_property
    def cpu(self) -> np.ndarray:
        """Of each host type. `cpu=any` is more than the whole fleet could use."""
        whole = 10 * (np.nansum(self.demand.cpu_peak) + self.demand.cpu_request.sum()) + 1
        return np.nan_to_num([float(kind.cpu) for kind in self.spec.types], posinf=whole)

    @cached_property
    def room(self) -> np.ndarray:
        """Host types x hard resources."""
        return _room(self.spec)

    @cached_property
    def largest_cpu(self) -> np.ndarray:
        """For each workload, the most CPU of any host that it can use."""
        return (self.eligible * self.cpu).max(axis=1)

    @cached_property
    def scenarios(self) -> np.ndarray:
        """Demand's scenarios less what exceeds any host, since no placement can serve that."""
        scenarios, largest = self.demand.scenarios, self.largest_cpu[:, None].astype(np.float32)
        return np.minimum(scenarios, largest, out=scenarios)

    @property
    def as_scenarios(self) -> DemandScenarios:
        return replace(self.demand.as_scenarios, scenarios=self.scenarios)

    def hosts(self, kinds: np.ndarray) -> Hosts:
        """Hosts of these types, as the replay engine takes them."""
        memory, gpu, slots, _ = np.where(self.room < UNLIMITED, self.room, np.inf)[kinds].T
        labels = ["|".join(sorted(self.spec.types[kind].labels)) for kind in kinds]
        return Hosts.of(self.cpu[kinds], memory, gpu, slots, labels=labels)

    def busy_total(self, rows: np.ndarray) -> float:
        """The CPU that the workloads of this mask together exceed with no more than the risk."""
        total = rows.astype(np.float32) @ self.scenarios
        return weighted_quantile(total, self.demand.weights, 1 - self.spec.risk)

    def need(self, by_request: bool) -> np.ndarray:
        """Workloads x hard resources. A margin gives way where it alone would fit no host."""
        need = _need(self.demand, self.spec, by_request)
        fits = (need[:, None] <= self.room).all(axis=2) & self.eligible
        roomiest = (self.eligible * self.room[:, 0]).argmax(axis=1)
        return np.where(fits.any(axis=1)[:, None], need, np.minimum(need, self.room[roomiest]))

    @property
    def admitted_need(self) -> np.ndarray:
        """The same for a scheduler that goes by requests, whether or not the plan does."""
        return _need(self.demand, self.spec, by_request=False, admitted=True)

    @cached_property
    def hours(self) -> np.ndarray:
        """Workloads x hours of the day, less any that repeat another: when each may be running.

        Workloads that have never run in the same hour can take turns with a host's memory.
        """
        demand = self.demand
        running = np.ones((len(self), DAY // HOUR), bool)
        if demand.step_s <= HOUR and not demand.exact:
            for hour in range(running.shape[1]):
                running[:, hour] = ~np.isnan(sizing.peak(demand.usage[:, demand.hours == hour]))
            running[demand.unknown] = True
        return running[:, np.unique(np.packbits(running, axis=0), True, axis=1)[1]]

    def need_by_hour(self, by_request: bool) -> np.ndarray:
        """Workloads x `hours` x hard resources. A workload keeps its place between runs."""
        always = np.array(HARD_RESOURCES) == "workloads"
        return self.need(by_request)[:, None] * (self.hours[..., None] | always)

    def total_need(self, by_request: bool, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The most of each hard resource that these workloads need at once."""
        return self.need_by_hour(by_request)[rows].sum(axis=0).max(axis=0)

    @cached_property
    def anti_affinity(self) -> list[list[int]]:
        """Sets of rows, no two of which may share a host."""
        row_of = {self.names[row]: row for row in np.flatnonzero(self.demand.named).tolist()}
        sets = [
            {row_of[pod] for pod in map(pod_of, names) if pod in row_of}
            for names in self.spec.anti_affinity
        ]
        for rows, most in self.replicas:
            sets += [set(rows[first::most]) for first in range(min(most, len(rows)))]
        return [sorted(rows) for rows in sets if len(rows) > 1]

    @cached_property
    def replicas(self) -> list[tuple[list[int], int]]:
        """The rows of each owner, and how many of them may share a host; 0 for any number.

        By default that is one, unless they are very many or outnumber the hosts on offer.
        """
        spec = self.spec
        owned = self.demand.sizes.with_row_index().filter(pl.col("owner") != "", share=1)
        found = []
        for rows in owned.group_by("owner", maintain_order=True).agg("index")["index"].to_list():
            hosts = min(spec.stock[self.eligible[rows[0]]].sum(), spec.hosts or np.inf)
            most = max(
                1, len(rows) // WIDEST_SPREAD, math.ceil(len(rows) / max(hosts - spec.spare, 1))
            )
            found.append((rows, most if spec.replicas_per_host is None else spec.replicas_per_host))
        return found

    def limits(self, by_request: bool) -> Limits:
        lengths = np.array([len(rows) for rows in self.anti_affinity], int)
        members = np.fromiter(chain.from_iterable(self.anti_affinity), int)
        return Limits(
            np.ascontiguousarray(self.need_by_hour(by_request).reshape(len(self), -1)),
            np.ascontiguousarray(self.eligible),
            set_start=np.r_[0, np.bincount(members, minlength=len(self)).cumsum()],
            sets=np.repeat(np.arange(len(lengths)), lengths)[np.argsort(members, kind="stable")],
            member_start=np.r_[0, lengths.cumsum()],
            members=members,
        )

    @cached_property
    def today(self) -> list[str | None]:
        """The host on which each workload was last seen."""
        return self.demand.sizes["host"].to_list()


def sizes_by_request(policy: str | None) -> bool:
    """Whether the policy reads no usage, so that memory counts by request too."""
    return isinstance(Policy.parse_placement(policy or DEFAULT_POLICY), Requests)


def _room(spec: PlanSpec) -> np.ndarray:
    room = [
        (kind.memory or UNLIMITED, kind.gpu, kind.workloads or UNLIMITED, kind.cpu)
        for kind in spec.types
    ]
    return np.minimum(np.array(room, float), UNLIMITED)


def _need(demand: Demand, spec: PlanSpec, by_request: bool, admitted: bool = False) -> np.ndarray:
    admitted |= spec.requests is not None
    return np.column_stack(
        [
            np.maximum(demand.memory(by_request), admitted * demand.memory(by_request=True)),
            demand.sizes["gpu"].to_numpy(),
            np.ones(len(demand)),
            np.nan_to_num(demand.requests["cpu"]) * admitted,
        ]
    )


def _eligibility(demand: Demand, spec: PlanSpec) -> tuple[np.ndarray, dict[str, str]]:
    """Which types each workload can use, and why some can use none."""
    by_request = sizes_by_request(spec.policy)
    room, need = _room(spec), _need(demand, spec, by_request)
    memory, gpu, _, cpu_request = need.T
    if spec.by_request and not spec.requests:
        cpu_request = demand.cpu_request
    # Without its margin, a workload sized by its peak may still fit a host of its own.
    measured = np.isclose(memory, sizing.MEMORY_MARGIN * demand.memory_peak)
    memory = np.where(measured & (memory > room[:, 0].max()), demand.memory_peak, memory)
    # CPU can be shared out, so a workload is refused only if it outgrows a host most of the time.
    usual_cpu = np.zeros(len(demand))
    large = np.flatnonzero(demand.cpu_peak > room[:, 3].min())
    usual_cpu[large] = sizing.percentile(demand.usage[large], 0.5)

    eligible = spec.labelled(demand.names)
    reasons = {
        row: f"no host has the label {' or '.join(sorted(spec.allowed[demand.names[row]]))}"
        for row in np.flatnonzero(~eligible.any(axis=1))
    }
    for amount, offered, wording, show in (
        (gpu, room[:, 1], "needs {} GPUs", "{:g}".format),
        (memory, room[:, 0], "needs {} of memory", memory_text),
        (cpu_request, room[:, 3], "requests {} cores", "{:g}".format),
        (usual_cpu, room[:, 3], "uses {} cores or more most of the time", "{:.3g}".format),
    ):
        still = eligible & (amount[:, None] <= offered)
        for row in np.flatnonzero(eligible.any(axis=1) & ~still.any(axis=1)):
            most = show(offered[eligible[row]].max())
            reasons[row] = f"{wording.format(show(amount[row]))}; its largest host has {most}"
        eligible = still
    named = demand.named
    return eligible, {demand.names[row]: why for row, why in sorted(reasons.items()) if named[row]}


def memory_text(amount: float) -> str:
    """An amount under a KiB can only be in a normalised trace's relative units."""
    return format_bytes(amount) if amount >= 1024 else f"{amount:.3g}"
