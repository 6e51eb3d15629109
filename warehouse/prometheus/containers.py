"""From samples, raw or already worked out by a server, to one row for each container and step."""

from dataclasses import dataclass

import polars as pl

from slackwater.warehouse.prometheus.spool import Spool

KEY = ["container", "step"]
SETTINGS = ("cpu_request", "memory_request", "cpu_limit", "memory_limit")
_VALUE = pl.col("value")
# cAdvisor's shares for a container that requests nothing, and its limit for one without.
_LEAST_SHARES = 2
_UNLIMITED_BYTES = 2.0**60


def as_of(rows: pl.DataFrame, known: pl.DataFrame, by: str, column: str) -> pl.DataFrame:
    """Add the value last known at each step or, before there is one, the first."""
    known = known.sort("step")
    first = known.group_by(by).agg(pl.first(column).alias("_first"))
    joined = rows.join_asof(known, on="step", by=by, check_sortedness=False)
    joined = joined.join(first, on=by, how="left", maintain_order="left")
    return joined.with_columns(pl.coalesce(column, "_first")).drop("_first")


@dataclass
class Containers:
    """Some containers. `table` has their `container` numbers and the `most_cores` they can use."""

    spool: Spool
    table: pl.DataFrame
    step_s: int
    impossible_rates: int = 0

    def readings(self) -> pl.DataFrame:
        """In order of step. Whatever is reported twice, by any number of sources, counts once."""
        memory = (
            self._samples("memory").group_by(KEY).agg(memory=_VALUE.mean(), memory_max=_VALUE.max())
        )
        rows = self._cpu().join(memory, on=KEY, how="full", coalesce=True)
        rows = rows.join(self._kills(rows), on=KEY, how="full", coalesce=True)
        rows = rows.join(self._throttled(), on=KEY, how="left").sort("step")
        for name in SETTINGS:
            rows = as_of(rows, self._setting(name), "container", name)
        return rows

    def _samples(self, kind: str) -> pl.DataFrame:
        """A sample on a boundary belongs to the step that it ends, as in a range query."""
        samples = self.spool.read(kind, self.table["container"])
        return samples.with_columns(step=(pl.col("time_ms") - 1) // (1000 * self.step_s))

    def _highest(self, kind: str) -> pl.DataFrame:
        return self._samples(kind).group_by(KEY).agg(_VALUE.max())

    def _rates(self, kind: str) -> pl.DataFrame:
        """A counter's rise a second, by source. One that falls has started again from zero."""
        samples = self._samples(kind).sort("series", "time_ms")
        same = pl.col("series") == pl.col("series").shift()
        samples = samples.filter(~(same & (pl.col("time_ms").diff() == 0)).fill_null(False))
        rises = samples.with_columns(
            value=pl.when(_VALUE.diff() < 0).then(_VALUE).otherwise(_VALUE.diff()),
            seconds=pl.col("time_ms").diff() / 1000,
        ).filter(same)
        rates = rises.group_by(*KEY, "source", "series").agg(_VALUE.sum() / pl.sum("seconds"))
        return rates.group_by(*KEY, "source").agg(_VALUE.sum()).drop("source")

    def _cpu(self) -> pl.DataFrame:
        rates = pl.concat([self._samples("cpu").select(*KEY, "value"), self._rates("cpu_seconds")])
        # Two replicas' counters, merged into one series, look like resets and huge rises.
        possible = rates.join(self.table, on="container").filter(pl.col("most_cores") >= _VALUE)
        self.impossible_rates += len(rates) - len(possible)
        return possible.group_by(KEY).agg(cpu=_VALUE.max())

    def _throttled(self) -> pl.DataFrame:
        held, periods = (
            self._rates(kind).group_by(KEY).agg(_VALUE.max())
            for kind in ("throttled_periods", "periods")
        )
        shares = held.join(periods.filter(_VALUE > 0), on=KEY).select(
            *KEY, _VALUE / pl.col("value_right")
        )
        both = pl.concat([shares, self._highest("throttled")])
        return both.group_by(KEY).agg(throttled=_VALUE.max().clip(upper_bound=1))

    def _kills(self, usage: pl.DataFrame) -> pl.DataFrame:
        """The last reason for ending stays for ever, so only a restart under it is a kill."""
        restarts = self._rates("restarts").filter(_VALUE > 0)
        counted = restarts.join(self._highest("last_killed").filter(_VALUE > 0), on=KEY, how="semi")
        # A server's windows overlap, so the last of a run of flags repeats the one before.
        flags = self._highest("oom").filter(_VALUE > 0).sort(KEY)
        follows = (pl.col("step").diff() == 1) & (pl.col("container").diff() == 0)
        flags = flags.filter(~(follows & ~follows.shift(-1).fill_null(False)).fill_null(False))
        # One that is never restarted, as in a Job, was killed at its last reading.
        ended = self._highest("ended_by_oom").filter(_VALUE > 0).group_by("container")
        last = usage.group_by("container").agg(pl.max("step"))
        final = last.join(ended.agg(seen=pl.max("step")), on="container").filter(
            pl.col("seen") >= pl.col("step")
        )
        kills = pl.concat(frame.select(KEY) for frame in (counted, flags, final))
        return kills.unique().with_columns(oom=True)

    def _setting(self, name: str) -> pl.DataFrame:
        """From kube-state-metrics or, for containers that it misses, from their cgroups."""
        stated = self._highest(name)
        found = self._from_cgroups(name).join(stated, on="container", how="anti")
        return pl.concat([stated, found]).rename({"value": name})

    def _from_cgroups(self, name: str) -> pl.DataFrame:
        if name == "cpu_request":
            shares = self._highest("spec_shares").filter(_VALUE > _LEAST_SHARES)
            return shares.with_columns((_VALUE / 1.024).ceil() / 1000)
        if name == "cpu_limit":
            periods = self._highest("spec_period").filter(_VALUE > 0)
            quotas = self._highest("spec_quota").filter(_VALUE > 0).join(periods, on=KEY)
            return quotas.select(*KEY, _VALUE / pl.col("value_right"))
        limits = self._highest("spec_memory").filter(_VALUE.is_between(1, _UNLIMITED_BYTES))
        return limits if name == "memory_limit" else limits.clear()
