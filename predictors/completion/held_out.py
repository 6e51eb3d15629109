"""Completion for a replay, in which some programs are known only from a few probes."""

from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np

from slackwater.predictors.completion.completer import Completer
from slackwater.predictors.completion.interference import Interference, Profile
from slackwater.predictors.completion.matrix import INTERFERENCE, Matrix
from slackwater.predictors.completion.names import family

CONFIDENCE = 0.8  # policies plan on this upper bound of each value and slowdown
MIN_FAMILIES = 4


def unseen_programs(matrices: Mapping[str, Matrix], seed: int = 0) -> frozenset[str]:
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
        self._values: dict[tuple, dict[str, float]] = {}
        self._profiles: dict[str, Profile] = {}
        self._pairs: dict[tuple[str, str], float] = {}

    def _known(self, axis: str) -> Matrix:
        matrix = self.matrices[axis]
        known = np.array([name not in self.new for name in matrix.workloads])
        matrix = matrix.take(known) if known.any() else matrix
        return matrix.take_settings(known) if axis == INTERFERENCE and known.any() else matrix

    def values(self, program: str, axis: str, seen: Mapping[str, float]) -> dict[str, float]:
        """From the probes, and from the settings in which this one job was `seen` to run."""
        key = (program, *sorted(seen.items()))
        if key not in self._values:
            if axis not in self._completers:
                self._completers[axis] = Completer.fit(self._known(axis), probes=[self._probes])
            completer, measured = self._completers[axis], self.matrices[axis].measured(program)
            known = measured
            if program in self.new:
                advised = completer.advise(count=self._probes)
                known = {setting: measured[setting] for setting in advised if setting in measured}
            bounds = completer.complete({**known, **seen}, program).bound(CONFIDENCE)
            possible = zip(completer.settings, bounds.tolist(), strict=True)
            self._values[key] = {s: value for s, value in possible if s in measured}
        return self._values[key]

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
