"""The hosts on offer: the order in which to take them, their names, and spares.

A list of hosts is an array of their types. The j-th host of a type is the j-th of its names.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import count

import numpy as np

from slackwater.placement.pack.kernel import NOWHERE
from slackwater.placement.pack.problem import Problem

MAX_PREFERENCES = 3


def names(problem: Problem, kinds: np.ndarray) -> list[str]:
    """The name of each host: those that exist first, the fullest today first among them."""
    spec = problem.spec
    residents = Counter(problem.today if spec.moves is not None else ())
    taken = {name for known in spec.host_names.values() for name in known}

    def of_kind(kind: int) -> Iterator[str]:
        yield from sorted(spec.host_names.get(kind, ()), key=lambda name: -residents[name])
        default = "host" if len(spec.types) == 1 else f"type{kind + 1}"
        fresh = (f"{spec.types[kind].name or default}-{number:03}" for number in count(1))
        yield from (name for name in fresh if name not in taken)

    supply = [of_kind(kind) for kind in range(len(spec.types))]
    return [next(supply[kind]) for kind in kinds]


def homes(problem: Problem, kinds: np.ndarray) -> np.ndarray:
    """Where each workload is today; one past the last host if that is not among these."""
    position = {name: host for host, name in enumerate(names(problem, kinds))}
    return np.array(
        [NOWHERE if name is None else position.get(name, len(kinds)) for name in problem.today]
    )


def ladders(problem: Problem, by_request: bool, available: np.ndarray) -> list[np.ndarray]:
    """Orders in which to take hosts, such that the first n are a good choice of n.

    The first takes whatever gives most for its price. Since small hosts waste more than their
    size suggests, the others each favour one of the types that the first uses or passes over.
    """
    length = int(min(len(problem), available.sum()))
    if len(available) == 1 or not length:
        return [np.zeros(length, int)]
    wants = _Wants(problem, by_request)
    if problem.spec.moves is not None:
        return [wants.ladder(available, length, _occupied(problem))]
    favourites = [None, *np.argsort(-wants.value(), kind="stable")[:MAX_PREFERENCES]]
    found = [wants.ladder(available, length, [], favourite) for favourite in favourites]
    return list({ladder.tobytes(): ladder for ladder in found}.values())


def fewest_conceivable(problem: Problem, ladder: np.ndarray, by_request: bool) -> int:
    """No shorter part of the ladder has room for the hard needs."""
    short = problem.room[ladder].cumsum(axis=0) * (1 + 1e-9) < problem.total_need(by_request)
    return max([1 + int(short.any(axis=1).sum()), *map(len, problem.anti_affinity)])


def standby(problem: Problem, kinds: np.ndarray) -> list[int]:
    """Types such that one empty host of each could take over from any one of these hosts."""
    types = problem.spec.types
    chosen: list[int] = []
    largest_first = sorted(
        set(kinds.tolist()), key=lambda k: (*-problem.room[k], -len(types[k].labels))
    )
    for kind in largest_first:
        if not any(covers(problem, other, kind) for other in chosen):
            chosen.append(kind)
    return chosen


def spares(problem: Problem, kinds: np.ndarray, failures: int) -> tuple[list[int], list[int]]:
    """The cheapest standby hosts for so many failures, and the types that lack theirs."""
    left = problem.spec.stock - np.bincount(kinds, minlength=len(problem.cpu))
    cheapest_first = np.argsort(problem.spec.prices, kind="stable").tolist()
    chosen, lacking = [], []
    for kind in standby(problem, kinds) * failures:
        able = [other for other in cheapest_first if left[other] and covers(problem, other, kind)]
        if able:
            chosen.append(able[0])
            left[able[0]] -= 1
        else:
            lacking.append(kind)
    return chosen, lacking


def covers(problem: Problem, kind: int, other: int) -> bool:
    """Whether a host of one type can hold whatever a host of the other can."""
    roomier = (problem.room[kind] >= problem.room[other]).all()
    return bool(roomier and (problem.eligible[:, kind] >= problem.eligible[:, other]).all())


def _occupied(problem: Problem) -> list[int]:
    """The types of the hosts in use today, the fullest first, as they cost most to empty."""
    kind_of = {name: k for k, known in problem.spec.host_names.items() for name in known}
    return [kind_of[name] for name, _ in Counter(problem.today).most_common() if name in kind_of]


class _Wants:
    """What each class of workloads wants of the host types that it can use."""

    def __init__(self, problem: Problem, by_request: bool) -> None:
        self.classes = np.unique(
            np.vstack([problem.eligible, problem.eligible.any(axis=0)]), axis=0
        )
        self.offer = np.column_stack([problem.room, problem.cpu, np.ones(len(problem.cpu))])
        self.prices = problem.spec.prices
        if problem.spec.hosts:  # the count is fixed, so only size matters
            self.prices = np.ones_like(self.prices)
        wants = []
        for usable in self.classes:
            confined = problem.eligible[:, ~usable].sum(axis=1) == 0
            cpu = np.quantile(confined.astype(np.float32) @ problem.scenarios, 0.99)
            if by_request:
                cpu = problem.demand.cpu_request[confined].sum()
            hosts = max([1, *(confined[rows].sum() for rows in problem.anti_affinity)])
            wants.append([*problem.total_need(by_request, confined), cpu, hosts])
        # Classes x types x resources: the share of a want that one host meets.
        wanted = np.array(wants, float)[:, None]
        self.share = np.minimum(self.offer / np.maximum(wanted, 1e-12), 1) * self.classes[..., None]
        self.wanted = wanted[:, 0] > 0

    def value(self) -> np.ndarray:
        """For each type, the share of the whole fleet that one host holds, for its price."""
        return np.where(self.wanted[-1], self.share[-1], 1).min(axis=1) / self.prices

    def ladder(
        self, available: np.ndarray, length: int, first: list[int], favourite: int | None = None
    ) -> np.ndarray:
        left, met = available.copy(), np.where(self.wanted, 0.0, np.inf)
        kinds = []
        for position in range(length):
            kind = first[position] if position < len(first) else self._next(met, left, favourite)
            kinds.append(kind)
            left[kind] -= 1
            met += self.share[:, kind]
        return np.array(kinds, int)

    def _next(self, met: np.ndarray, left: np.ndarray, favourite: int | None) -> int:
        """The best host for the want that is furthest from being met."""
        helpful = (self.share > 0) & (left > 0)[:, None]
        met = np.where(helpful.any(axis=1), met, np.inf)
        if np.isinf(met).all():
            return int(np.argmax(left > 0))
        group, resource = np.unravel_index(met.argmin(), met.shape)
        choices = helpful[group, :, resource]
        if favourite is not None and choices[favourite]:
            return favourite
        # A host is worth what it gives of each want that is not well ahead of the scarcest.
        urgency = np.exp(-10 * (met[group] - met.min()))
        return int(np.argmax(np.where(choices, self.share[group] @ urgency / self.prices, -1)))
