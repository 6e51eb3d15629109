"""Which runs to make, and the measurements that they give."""

import math
import statistics
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.progress import track
from slackwater.core.tables.inputs import MEASUREMENTS
from slackwater.pipelines.measuring.processes import Race
from slackwater.pipelines.measuring.spec import Spec
from slackwater.predictors.completion.advice import advise
from slackwater.predictors.completion.matrix import INTERFERENCE, MAX_SETTINGS, matrices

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

    def run(self) -> None:
        spec = self._spec
        # An untimed first run warms caches, and finds a broken command before hours are spent.
        for name in track(spec.workloads, "Warming up"):
            [[first]] = self._race(1, spec.cpus).run(spec.workloads[name])
            if first.fault:
                raise InputError.at(self._path, f"workloads.{name} fails alone; {first.fault}")
        for name in track(spec.workloads, "Measuring alone"):
            times = self._alone(name, "platform", spec.platform, spec.cpus)
            if finished := [seconds for seconds in times if seconds < math.inf]:
                self._alone_s[name] = statistics.median(finished)
            for cores in sorted(set(spec.cores)):
                self._alone(name, "scale_up", str(cores), spec.usable_cpus[:cores])
        for name in track(self._alone_s if spec.pairs != "none" else [], "Measuring pairs"):
            for other in self._partners(name):
                self._pair(name, other)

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
        so_far = pl.concat([self._known, self.table.filter(axis=INTERFERENCE)])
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
