"""What is known of pods' specs and phases, as the scheduler sees them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from slackwater.core.kubernetes import (
    INIT,
    SERVICE_KINDS,
    SIDECAR,
    UNLISTED,
    Controller,
    Taint,
    as_pairs,
)
from slackwater.warehouse.prometheus.labels import prefixed
from slackwater.warehouse.prometheus.responses import Series

KINDS = ("phases", "selectors", "tolerations", "containers", "init_containers")
REGULAR = ""
_ALWAYS = (0, 2**62)
_NEVER = (0, -1)
Span = tuple[int, int]


def widened(span: Span | None, first: int, last: int) -> Span:
    return (min(span[0], first), max(span[1], last)) if span else (first, last)


@dataclass(slots=True)
class PodSpec:
    """`used` has the first and last step of each container's usage, and `phases` are in ms."""

    used: dict[str, Span] = field(default_factory=dict)
    phases: dict[str, Span] = field(default_factory=dict)
    regular: set[str] = field(default_factory=set)
    all_listed: bool = False  # `regular` has those without requests too
    # Each init container's restart policy; None if only its requests or limits were reported.
    init: dict[str, str | None] = field(default_factory=dict)
    init_requests: dict[tuple[str, str], float] = field(default_factory=dict)
    selector: str | None = None
    tolerations: set[str] | None = None

    def add(self, kind: str, series: Series) -> None:
        labels = series.labels
        if kind == "phases":
            if len(times := series.times_ms[series.values > 0]):
                phase = "ended" if labels["phase"] in ("Succeeded", "Failed") else labels["phase"]
                self.phases[phase] = widened(self.phases.get(phase), times.min(), times.max())
        elif kind == "selectors":
            self.selector = as_pairs(prefixed(labels, "nodeselector_"))
        elif kind == "tolerations":
            value = "*" if labels.get("operator") == "Exists" else labels.get("value", "")
            tolerated = Taint(labels.get("key", ""), value, labels.get("effect", ""))
            self.tolerations = {*(self.tolerations or ()), str(tolerated)}
        elif kind == "containers":
            self.regular.add(labels["container"])
            self.all_listed = True
        else:
            self.init[labels["container"]] = labels.get("restart_policy", "")

    def holds_ms(self, controller: Controller) -> Span:
        """When it may hold its requests. A pod that has ended is reported until it is deleted."""
        running, ended = self.phases.get("Running", _NEVER), self.phases.get("ended", _NEVER)
        lasts = controller.kind in SERVICE_KINDS and ended[1] <= running[1]
        return _ALWAYS if lasts else running

    def container_type(self, name: str) -> tuple[bool, str]:
        """Whether this pod settles it, and the type. An init container ends as the others start."""
        own = self.used.get(name)
        others = [span for each, span in self.used.items() if each not in (name, *self.init)]
        start = min((first for first, _ in others), default=0)
        end = max((last for _, last in others), default=0)
        if name in self.init:
            if self.init[name] == "Always" or (own and others and own[1] > start + 1):
                return True, SIDECAR
            if others and (own[1] if own else start) < end - 1:
                return True, INIT
            return False, SIDECAR if self.init[name] is None else INIT
        if name in self.regular:
            return True, REGULAR
        if self.all_listed:
            return False, UNLISTED
        lasts = own and own[1] > own[0] + 1 and own[1] >= end - 1
        return bool(lasts), REGULAR if lasts or not others else UNLISTED

    def largest_init_request(self, resource: str, types: Mapping[str, str]) -> float | None:
        own = (
            n
            for (name, of), n in self.init_requests.items()
            if (types[name], of) == (INIT, resource)
        )
        return max(own, default=None)


def container_types(pods: Iterable[tuple[PodSpec, Iterable[str]]]) -> dict[str, str]:
    """The type of each container of a controller, from its pods and their containers' names."""
    found = defaultdict(set)
    for spec, names in pods:
        for name in names:
            found[name].add(spec.container_type(name))
    order = (INIT, REGULAR, UNLISTED, SIDECAR)  # in doubt, the one that is safest to assume
    return {
        name: max(votes, key=lambda vote: (vote[0], order.index(vote[1])))[1]
        for name, votes in found.items()
    }
