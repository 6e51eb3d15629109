"""Which runs to make, and the measurements that they give."""

import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from pathlib import Path

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.progress import track
from slackwater.core.tables.inputs import MEASUREMENTS
from slackwater.pipelines.measuring.processes import Race
from slackwater.pipelines.measuring.spec import Spec
from slackwater.predictors.completion.advice import advise
from slackwater.predictors.completion.matrix import INTERFERENCE, MAX_SETTINGS, matrices
from slackwater.predictors.completion.next_runs import next_runs

Pair = tuple[str, str]
WORKLOADS_PER_RUN = 8  # the model is refitted after one pair for every so many workloads
REFERENCES = 4  # workloads that are measured in all their pairs, for advice to learn from


class Campaign:
    """Runs a spec. `table` holds whatever has been measured so far, even after an interruption."""

    def __init__(self, path: Path, spec: Spec, known: pl.DataFrame) -> None:
        self._path, self._spec, self._known = path, spec, known.filter(axis=INTERFERENCE)
        self._rows: list[tuple[str, str, str, float, str]] = []
        self._alone_s: dict[str, float] = {}

    @property
    def table(self) -> pl.DataFrame:
        return pl.DataFrame(self._rows, MEASUREMENTS.schema, orient="row")

    def run(self, cells: pl.DataFrame | None = None) -> None:
        """With `cells`, only their workloads are run, and only in their pairs."""
        spec, names = self._spec, list(self._spec.workloads)
        if cells is not None:
            listed = cells.filter(axis=INTERFERENCE).select("workload", "setting").rows()
            wanted = {*cells["workload"], *(other for _, other in listed)}
            if missing := sorted(wanted - {*names}):
                raise InputError.at(self._path, f"workloads has no command for {missing[0]!r}")
            names = [name for name in names if name in wanted]
        # An untimed first run warms caches, and finds a broken command before hours are spent.
        for name in track(names, "Warming up"):
            [[first]] = self._race(1, spec.cpus).run(spec.workloads[name])
            if first.fault:
                raise InputError.at(self._path, f"workloads.{name} fails alone; {first.fault}")
        for name in track(names, "Measuring alone"):
            times = self._alone(name, "platform", spec.platform, spec.cpus)
            if finished := [seconds for seconds in times if seconds < math.inf]:
                self._alone_s[name] = statistics.median(finished)
            for cores in sorted(set(spec.cores)):
                self._alone(name, "scale_up", str(cores), spec.usable_cpus[:cores])
        pairs = self._chosen_pairs() if cells is None else self._untried(listed)
        for one, other in track(islice(pairs, spec.max_pairs), "Measuring pairs"):
            self._pair(one, other)

    def _chosen_pairs(self) -> Iterator[Pair]:
        """Each is chosen after those before it were run."""
        if self._spec.pairs == "adaptive":
            yield from self._useful_pairs()
        elif self._spec.pairs != "none":
            yield from ((name, other) for name in self._alone_s for other in self._partners(name))

    @property
    def _so_far(self) -> pl.DataFrame:
        return pl.concat([self._known, self.table.filter(axis=INTERFERENCE)])

    def _untried(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        """Each pair once, if both of its workloads finished alone."""
        done = set(map(frozenset, self._so_far.select("workload", "setting").rows()))
        for pair in pairs:
            if frozenset(pair) not in done and {*pair} <= self._alone_s.keys():
                done.add(frozenset(pair))
                yield pair

    def _useful_pairs(self) -> Iterator[Pair]:
        """A ring through the unmeasured workloads, then the best pair for its time, if it pays."""
        names, seen = list(self._alone_s), {*self._so_far["workload"]}
        ring = zip(names, [*names[1:], *names[:1]], strict=True)
        yield from self._untried(pair for pair in ring if pair[0] not in seen)

        def seconds(*pair: str) -> float:
            return max(self._alone_s.get(name, math.inf) for name in pair)

        while names:
            if not self._so_far["value"].is_finite().any():  # nothing to learn from yet
                best = list(islice(self._untried(product(names, names)), 1))
            else:
                matrix = matrices(self._so_far, names)[INTERFERENCE]
                runs = next_runs(matrix, self._spec.tolerance, seconds, names)
                batch = islice(runs, len(names) // WORKLOADS_PER_RUN + 1)
                best = [(run.workload, run.setting) for run in batch if run.pays]
            if not best:
                return
            yield from best

    def _race(self, repeats: int, cpus: Sequence[int]) -> Race:
        return Race(self._path.parent, self._spec.time_limit, repeats, cpus)

    def _alone(self, name: str, axis: str, setting: str, cpus: Sequence[int]) -> list[float]:
        [timings] = self._race(self._spec.repeats, cpus).run(self._spec.workloads[name])
        self._rows += [(name, axis, setting, timing.seconds, "s") for timing in timings]
        return [timing.seconds for timing in timings]

    def _pair(self, one: str, other: str) -> None:
        commands = self._spec.workloads
        both = self._race(self._spec.repeats, self._spec.cpus).run(commands[one], commands[other])
        for victim, neighbour, timings in ((one, other, both[0]), (other, one, both[1])):
            slowdowns = [timing.seconds / self._alone_s[victim] for timing in timings]
            self._rows += [(victim, INTERFERENCE, neighbour, s, "slowdown") for s in slowdowns]

    def _partners(self, name: str) -> list[str]:
        """Of the listed workloads that this one was not yet run beside, those worth a run."""
        so_far = self._so_far
        paired = {
            *so_far.filter(workload=name)["setting"],
            *so_far.filter(setting=name)["workload"],
        }
        untried = [other for other in self._alone_s if other not in paired]
        if self._spec.pairs == "all":
            return untried
        learned = set(so_far.filter(pl.col("value").is_finite())["workload"]) & {*self._alone_s}
        if len(learned) < REFERENCES:
            return [other for other in untried if other in {*learned, name}]
        advice = advise(matrices(so_far, [name]), name, MAX_SETTINGS)["setting"]
        wanted = max(self._spec.probes - len(paired), 0)
        return [other for other in advice if other in untried][:wanted]
