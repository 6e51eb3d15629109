"""From samples, raw or already worked out by a server, to one row for each container and step."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from slackwater.core.resources import LIMITS, REQUESTS
from slackwater.warehouse.prometheus.blind import blind_steps
from slackwater.warehouse.prometheus.cells import (
    Cells,
    distinct,
    key_of,
    run_starts,
    step_at,
    step_of,
    thing_of,
)
from slackwater.warehouse.prometheus.presence import presence
from slackwater.warehouse.prometheus.spool import Spool

SETTINGS = (*REQUESTS, *LIMITS)
# cAdvisor's shares for a container that requests nothing, and its limit for one without.
_MIN_SHARES = 2
_UNLIMITED_BYTES = 2.0**60
# Under cgroup v2 it works shares out from a weight, each step of which is so many of them.
_SHARES_PER_WEIGHT = 262_142 / 9999


def _request_of(shares: np.ndarray) -> np.ndarray:
    """In cores. A weight stands for a range of requests, of which the roundest is taken."""
    least = np.ceil(shares / 1.024)
    weights = np.ceil((shares - _MIN_SHARES) / _SHARES_PER_WEIGHT)
    from_weight = np.floor(weights * _SHARES_PER_WEIGHT) + _MIN_SHARES == shares
    found = least
    for grain in (10, 25, 50):
        rounder = np.ceil(least / grain) * grain
        found = np.where(
            from_weight & (rounder * 1.024 < shares + _SHARES_PER_WEIGHT + 1), rounder, found
        )
    return found / 1000


@dataclass
class Containers:
    """Some containers of a spool, by their `numbers` there.

    For each, `most_cores` is the most that it can use, and `holds_ms` when it may hold requests.
    """

    spool: Spool
    numbers: list[int]
    most_cores: np.ndarray
    holds_ms: np.ndarray
    step_s: int
    impossible_rates: int = 0
    blind: int = 0

    def readings(self) -> pl.DataFrame:
        """`container` is a place in `numbers`. What several sources report counts once."""
        cpu, memory = self._cpu(), self._cells("memory")
        count = Cells(memory.keys, np.ones(len(memory.keys))).merged(np.add)
        used = distinct(cpu.keys, count.keys)
        kills = self._kills(used)
        listed = distinct(*(self._cells(name).keys for name in REQUESTS))
        blind = blind_steps(listed, used, self.holds_ms, self.spool.collected, self.step_s)
        self.blind = len(distinct(thing_of(blind)))
        keys = distinct(used, kills, blind)
        columns = {
            "container": thing_of(keys),
            "step": step_of(keys),
            "cpu": cpu.at(keys),
            "memory": memory.merged(np.add).over(count).at(keys),
            "memory_max": memory.merged().at(keys),
            "throttled": self._throttled().at(keys).clip(max=1),
            "oom": np.isin(keys, kills),
        }
        columns |= self._presence(keys)
        columns |= {name: self._setting(name, keys) for name in SETTINGS}
        # A GPU that no pod has is reported under the exporter's own.
        columns["gpu"] = np.minimum(self._gpu().at(keys), columns["gpu_request"])
        return pl.DataFrame(columns, nan_to_null=True).with_columns(oom=pl.when("oom").then(True))

    def _presence(self, keys: np.ndarray) -> dict[str, np.ndarray]:
        """By its CPU where that is known, so that its rate and its time make its CPU seconds."""
        found = np.full((2, len(keys)), np.nan)
        for kind in ("cpu_seconds", "cpu", "memory"):
            if np.isnan(found).any():
                samples = self.spool.read(kind, self.numbers)
                shown = presence(samples, keys, self.step_s, counted=kind == "cpu_seconds")
                found = np.where(np.isnan(found), shown, found)
        return {"offset_s": found[0], "covered_s": found[1]}

    def _cells(self, kind: str) -> Cells:
        samples = self.spool.read(kind, self.numbers)
        return Cells(
            key_of(samples.container, step_at(samples.time_ms, self.step_s)), samples.value
        )

    def _highest(self, kind: str) -> Cells:
        return self._cells(kind).merged()

    def _rates(self, kind: str) -> Cells:
        """A counter's rise a second, for each source. One that falls has started from zero."""
        samples = self.spool.read(kind, self.numbers)
        order = np.lexsort((samples.time_ms, samples.series))
        container, series, source, time_ms, value = (column[order] for column in samples)
        ends = 1 + np.flatnonzero((np.diff(series) == 0) & (np.diff(time_ms) > 0))
        rises = np.where(value[ends] < value[ends - 1], value[ends], value[ends] - value[ends - 1])
        steps = step_at(time_ms[ends], self.step_s)
        starts = run_starts(key_of(series[ends], steps))
        seconds = np.add.reduceat(time_ms[ends] - time_ms[ends - 1], starts) / 1000
        by_series = np.add.reduceat(rises, starts) / seconds
        by_source = Cells(key_of(source[ends][starts], steps[starts]), by_series).merged(np.add)
        container_of = np.zeros(source.max(initial=0) + 1, np.int64)
        container_of[source] = container
        keys = key_of(container_of[thing_of(by_source.keys)], step_of(by_source.keys))
        return Cells(keys, by_source.values)

    def _cpu(self) -> Cells:
        raw, given = self._rates("cpu_seconds"), self._cells("cpu")
        rates = given.where(~np.isin(given.keys, raw.keys)).plus(raw)
        # Two replicas' counters, merged into one series, look like resets and huge rises.
        possible = rates.values <= self.most_cores[thing_of(rates.keys)]
        self.impossible_rates += int(np.count_nonzero(~possible))
        return rates.where(possible).merged()

    def _gpu(self) -> Cells:
        """Each device has a series of its own."""
        samples = self.spool.read("gpu_percent", self.numbers)
        steps = step_at(samples.time_ms, self.step_s)
        _, device, counts = np.unique(
            key_of(samples.series, steps), return_inverse=True, return_counts=True
        )
        shares = Cells(key_of(samples.container, steps), samples.value / counts[device] / 100)
        return shares.merged(np.add).plus(self._cells("gpu")).merged()

    def _throttled(self) -> Cells:
        shares = self._rates("throttled_periods").merged().over(self._rates("periods").merged())
        return shares.plus(self._cells("throttled")).merged()

    def _kills(self, used: np.ndarray) -> np.ndarray:
        """The last reason for ending stays for ever, so only a restart under it is a kill."""
        restarts = self._rates("restarts").above(0).keys
        counted = restarts[self._highest("last_killed").at(restarts) > 0]
        # A server's windows overlap, so the last of a run of flags repeats the one before.
        flags = self._highest("oom").above(0).keys
        flagged = flags[~np.isin(flags - 1, flags) | np.isin(flags + 1, flags)]
        # One that is never restarted, as in a Job, was killed at its last reading.
        last = used[np.diff(thing_of(used), append=-1) != 0]
        ended = self._highest("ended_by_oom").above(0).keys
        seen = Cells(thing_of(ended), step_of(ended)).merged().at(thing_of(last))
        return distinct(counted, flagged, last[seen >= step_of(last)])

    def _setting(self, name: str, keys: np.ndarray) -> np.ndarray:
        """From kube-state-metrics or, for containers that it misses, from their cgroups."""
        stated = self._highest(name).as_of(keys)
        return np.where(np.isnan(stated), self._from_cgroups(name).as_of(keys), stated)

    def _from_cgroups(self, name: str) -> Cells:
        if name == "cpu_request":
            shares = self._highest("spec_shares").above(_MIN_SHARES)
            return Cells(shares.keys, _request_of(shares.values))
        if name == "cpu_limit":
            return self._highest("spec_quota").above(0).over(self._highest("spec_period"))
        limits = self._highest("spec_memory").above(0)
        return limits.where((limits.values < _UNLIMITED_BYTES) & (name == "memory_limit"))
