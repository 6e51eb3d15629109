"""How measured programs perform on each platform, at each size and beside each other."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from slackwater.placement.cluster.job import Job
from slackwater.placement.cluster.state import Cluster
from slackwater.predictors.completion.allocation import parse_setting
from slackwater.predictors.completion.matrix import INTERFERENCE, Matrix, with_mutual_failures

SIZE_AXES = ("scale_out", "scale_up", "platform")  # a program's first is the one that counts
ANY_MACHINE = ""
TARGET_ROUNDING = 1 + 1e-6  # a job that just meets its target must not miss it by rounding
CRAWL = 0.1  # the speed of a job that cannot run where it is, so that every replay ends


class Curve:
    """One program's value, lower being better, on each machine type at each node count."""

    def __init__(self, values: Mapping[str, float]) -> None:
        self.points: dict[str, dict[int, float]] = {}
        self.settings = {parse_setting(setting): setting for setting in values}
        for (machine, nodes), setting in sorted(self.settings.items()):
            self.points.setdefault(machine, {})[nodes] = values[setting]

    def at(self, machine: str | None, nodes: int) -> float:
        """Interpolated in logs. Speed is linear below the measured counts, and flat above them."""
        points = self.points.get(machine or ANY_MACHINE) or self.points.get(ANY_MACHINE, {})
        if nodes in points:
            return points[nodes]
        finite = [(count, value) for count, value in points.items() if value < math.inf]
        if not finite:
            return math.inf
        counts, values = np.log(finite).T
        below = max(counts[0] - math.log(nodes), 0)
        return math.exp(np.interp(math.log(nodes), counts, values) + below)

    def speedup(self, nodes: int, full: int) -> float:
        """Speed on `nodes` over speed on `full`, on the machine type that is best measured."""
        machine = max(self.points, key=lambda name: len(self.points[name]))
        if len(self.points[machine]) < 2 or math.isinf(self.at(machine, full)):
            return nodes / full
        return max(self.at(machine, full) / self.at(machine, nodes), CRAWL * nodes / full)


class Performance:
    """The measurements themselves. A job is matched by its own name, or else by its program's.

    A host's machine type is the one among its labels.
    """

    def __init__(self, matrices: Mapping[str, Matrix], labels: Sequence[frozenset[str]]) -> None:
        self._matrices = matrices
        self._programs = {name for matrix in matrices.values() for name in matrix.workloads}
        self._curves: dict[str | None, Curve | None] = {}
        sized = [matrices[axis] for axis in SIZE_AXES if axis in matrices]
        types = {parse_setting(setting)[0] for matrix in sized for setting in matrix.settings}
        self.machines = np.array([min(types & own, default=ANY_MACHINE) for own in labels], object)

    def program(self, job: Job) -> str | None:
        return next((name for name in (job.workload, job.name) if name in self._programs), None)

    def measured_sizes(self, program: str | None) -> tuple[str, dict[str, float]] | None:
        """The axis that sizes a program, and its measurements on it."""
        for axis in SIZE_AXES:
            if (
                program
                and axis in self._matrices
                and (row := self._matrices[axis].measured(program))
            ):
                return axis, row
        return None

    def curve(self, job: Job) -> Curve | None:
        program = self.program(job)
        if program not in self._curves:
            sizes = self.measured_sizes(program)
            self._curves[program] = Curve(sizes[1]) if sizes else None
        return self._curves[program]

    def value(self, job: Job, machines: Iterable[str], nodes: int) -> float:
        """Its value without neighbours, set by the slowest of its machines.

        A program that was measured only beside others has a slowdown for its value and target.
        """
        curve = self.curve(job)
        return max(curve.at(machine, nodes) for machine in machines) if curve else job.size / nodes

    def pair(self, victim: Job, neighbour: Job) -> float:
        """The victim's slowdown; 1 for a pair that was not measured."""
        return self._pairs.get(self.program(victim), {}).get(self.program(neighbour), 1.0)

    @cached_property
    def _pairs(self) -> dict[str | None, dict]:
        matrix = self._matrices.get(INTERFERENCE)
        if matrix is None:
            return {}
        matrix = replace(matrix, values=with_mutual_failures(matrix.values))
        return {name: matrix.measured(name) for name in matrix.workloads}

    def slowdown(self, job: Job, neighbours: Iterable[Job]) -> float:
        """Neighbours' effects multiply."""
        return math.prod(self.pair(job, other) for other in neighbours if other is not job)

    def pace(self, job: Job, cluster: Cluster) -> float:
        """Its value where it is now. The most crowded component holds up the others."""
        slowdown = max(self.slowdown(job, cluster.residents[host]) for host in job.hosts)
        return self.value(job, set(self.machines[job.hosts]), len(job.hosts)) * slowdown

    def has_target(self, job: Job) -> bool:
        return bool(job.target) and self.program(job) is not None

    def learn(self, job: Job, cluster: Cluster) -> None:
        """Take in the speed at which a job is seen to run. Measurements have nothing to learn."""
