"""Performance as a policy can know it: a few probes of each newcomer, and matrix completion."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from slackwater.placement.cluster.job import Job
from slackwater.placement.cluster.performance import CRAWL, Curve, Performance
from slackwater.placement.cluster.state import Cluster
from slackwater.predictors.completion.completer import Completer
from slackwater.predictors.completion.interference import Interference, Profile
from slackwater.predictors.completion.matrix import INTERFERENCE, Matrix
from slackwater.predictors.completion.names import family

CONFIDENCE = 0.8  # policies plan on this upper bound of each value and slowdown
MIN_FAMILIES = 4


def newcomers(matrices: Mapping[str, Matrix], seed: int = 0) -> frozenset[str]:
    """Half of the programs, to be treated as never seen. Near twins go together."""
    random = np.random.default_rng(seed)
    names = sorted({name for matrix in matrices.values() for name in matrix.workloads})
    groups: dict[str, list[str]] = {}
    by_family = len(set(map(family, names))) >= MIN_FAMILIES
    for name in names:
        groups.setdefault(family(name) if by_family else name, []).append(name)
    # Taking turns among groups measured on the same axes leaves known rows on every axis.
    members = list(groups.values())
    order = [members[at] for at in random.permutation(len(groups))]
    order.sort(key=lambda group: [group[0] in matrix.row_of for matrix in matrices.values()])
    return frozenset(name for group in order[len(order) == 1 :: 2] for name in group)


class Completions:
    """Models fitted on the known programs alone, and what they make of each newcomer's probes."""

    def __init__(self, matrices: Mapping[str, Matrix], new: Collection[str], probes: int) -> None:
        self.matrices, self.new, self._probes = matrices, new, probes
        self._completers: dict[str, Completer] = {}
        self._curves: dict[tuple, Curve] = {}
        self._profiles: dict[str, Profile] = {}
        self._pairs: dict[tuple[str, str], float] = {}

    def _known(self, axis: str) -> Matrix:
        matrix = self.matrices[axis]
        known = np.array([name not in self.new for name in matrix.workloads])
        matrix = matrix.take(known) if known.any() else matrix
        return matrix.take_settings(known) if axis == INTERFERENCE and known.any() else matrix

    def curve(self, program: str, axis: str, seen: Mapping[str, float]) -> Curve:
        """From the probes, and from the settings in which this one job was `seen` to run."""
        key = (program, *sorted(seen.items()))
        if key not in self._curves:
            if axis not in self._completers:
                self._completers[axis] = Completer.fit(self._known(axis), probes=[self._probes])
            completer, measured = self._completers[axis], self.matrices[axis].measured(program)
            known = measured
            if program in self.new:
                advised = completer.advise(count=self._probes)
                known = {setting: measured[setting] for setting in advised if setting in measured}
            bounds = completer.complete({**known, **seen}, program).bound(CONFIDENCE)
            possible = zip(completer.settings, bounds.tolist(), strict=True)
            self._curves[key] = Curve({s: value for s, value in possible if s in measured})
        return self._curves[key]

    @cached_property
    def _interference(self) -> Interference:
        return Interference.fit(self._known(INTERFERENCE), probes=[2 * self._probes])

    def _profile(self, program: str) -> Profile:
        if program not in self._profiles:
            matrix = self.matrices[INTERFERENCE]
            others = self._interference.advise(self._probes) if program in self.new else []
            suffers = {o: v for o in others if (v := matrix.measured(program).get(o))}
            causes = {o: v for o in others if (v := matrix.measured(o).get(program))}
            self._profiles[program] = self._interference.profile(program, suffers, causes)
        return self._profiles[program]

    def pair(self, victim: str, neighbour: str) -> float:
        if (victim, neighbour) not in self._pairs:
            matrix, slowdown = self.matrices.get(INTERFERENCE), 1.0
            if matrix and victim in matrix.row_of and neighbour in matrix.row_of:
                profiles = self._profile(victim), self._profile(neighbour)
                slowdown = self._interference.slowdown(*profiles, CONFIDENCE)
            self._pairs[victim, neighbour] = slowdown
        return self._pairs[victim, neighbour]


class CompletedPerformance(Performance):
    """One replay's beliefs. What is learned from a running job is kept for that job alone."""

    def __init__(self, completions: Completions, labels: Sequence[frozenset[str]]) -> None:
        super().__init__(completions.matrices, labels)
        self._completions = completions
        self._job_curves: dict[int, Curve | None] = {}
        self._seen_sizes: dict[int, dict[str, float]] = {}
        self._seen_pairs: dict[tuple[int, int], float] = {}

    def curve(self, job: Job) -> Curve | None:
        if job.index not in self._job_curves:
            program, curve = self.program(job), None
            if program and (sizes := self.measured_sizes(program)):
                seen = self._seen_sizes.get(job.index, {})
                curve = self._completions.curve(program, sizes[0], seen)
            self._job_curves[job.index] = curve
        return self._job_curves[job.index]

    def pair(self, victim: Job, neighbour: Job) -> float:
        if seen := self._seen_pairs.get((victim.index, neighbour.index)):
            return seen
        names = self.program(victim), self.program(neighbour)
        return self._completions.pair(names[0], names[1]) if names[0] and names[1] else 1.0

    def learn(self, job: Job, cluster: Cluster) -> None:
        """Alone, its pace is a new cell of its row. Otherwise its neighbours take the blame."""
        assert job.target
        pace = math.inf if job.speed == CRAWL else job.target / job.speed
        machines, nodes = set(self.machines[job.hosts]), len(job.hosts)
        neighbours = {o for host in job.hosts for o in cluster.residents[host] if o is not job}
        curve, alone = self.curve(job), self.value(job, machines, nodes)
        if not neighbours and curve and len(machines) == 1:
            if setting := curve.settings.get((machines.pop(), nodes)):
                self._seen_sizes.setdefault(job.index, {})[setting] = float(f"{pace:.9g}")
                del self._job_curves[job.index]
        elif alone < math.inf:
            for other in neighbours:
                self._seen_pairs[job.index, other.index] = max(pace / alone, 1.0)
