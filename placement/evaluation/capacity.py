"""Which hosts a replay runs on."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from slackwater.core.aggregates import highest, total_use
from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.fleet import Fleet
from slackwater.core.hosts import HostType, assumed_host
from slackwater.core.resources import RESOURCES
from slackwater.core.settings.evaluate import MAX_HOSTS, Added, EvaluateSettings
from slackwater.core.silence import Silence
from slackwater.core.trace import TraceInfo
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.evaluation.notes import Note, note

DEMAND_PERCENTILE = 0.99
OVERFULL = 1.05
HARD_LIMIT_HEADROOM = 1.25  # memory and slots cannot be packed to the brim online


def given_hosts(table: pl.DataFrame, settings: EvaluateSettings) -> Hosts | None:
    """The hosts that the settings or the trace spell out in full."""
    types = settings.host_types
    if not types:
        return Hosts.from_table(table).sample(settings.hosts or len(table)) if len(table) else None
    counts = [kind.count or settings.hosts or 0 for kind in types]
    if not all(counts):
        if len(types) > 1:
            raise InputError("with several host types, give each a count=N, or all --hosts N")
        return None
    return _hosts(types, counts)


def _hosts(types: list[HostType], counts: list[int]) -> Hosts:
    if sum(counts) > MAX_HOSTS:
        raise InputError(f"a replay takes at most {MAX_HOSTS:,} hosts, not {sum(counts):,}")
    if any(math.isinf(kind.cpu) for kind in types):
        raise InputError("a replay needs hosts with a number of cores, not cpu=any")
    return Hosts.from_types(types, counts)


def with_added(hosts: Hosts, added: Added) -> Hosts:
    """New hosts are in the mix of those that they join. A pooled machine grows by the share."""
    if len(hosts) == 1:
        if not added.is_share or added.amount <= -1:
            raise InputError("the cluster is one pooled machine, so give --add-hosts as a share")
        hosts = replace(hosts, capacity=hosts.capacity * (1 + added.amount))
        if hosts.mask(added.label).all():
            return hosts
    chosen = hosts.mask(added.label)
    rows = np.concatenate([group[chosen[group]] for group in hosts.partitions()])
    if not len(rows):
        raise InputError(f"--add-hosts: no host has the label {added.label!r}")
    count = round(added.amount * len(rows) if added.is_share else added.amount)
    if not count or -count >= len(rows) or len(hosts) + count > MAX_HOSTS:
        raise InputError(
            f"--add-hosts would take {len(rows):,} hosts to {len(rows) + count:,}; it must change "
            f"their number, and leave 1 to {MAX_HOSTS:,}"
        )
    picked = rows[((np.arange(abs(count)) + 0.5) * len(rows) / abs(count)).astype(int)]
    every = np.arange(len(hosts))
    return hosts.take(np.sort(np.r_[every, picked]) if count > 0 else np.delete(every, picked))


def most_held(jobs: pl.DataFrame, resource: str) -> float:
    """The most that jobs of a scenario held at once, as the trace recorded them."""
    amount = pl.col(resource) * (pl.col("core") + pl.col("elastic"))
    changes = pl.concat(
        jobs.select(time_s=pl.col("recorded_s") + after_s, amount=sign * amount)
        for after_s, sign in ((0, 1), (pl.col("run_s"), -1))
    )
    return changes.sort("time_s", "amount")["amount"].cum_sum().to_numpy().max(initial=0)


def shortfalls(jobs: pl.DataFrame, hosts: Hosts) -> Iterator[Note]:
    """Where the trace's own schedule would not fit on its hosts, so no replay can match it."""
    for resource, capacity in zip(RESOURCES.values(), hosts.capacity.sum(axis=0), strict=False):
        if capacity and (times := most_held(jobs, resource.name) / capacity) > OVERFULL:
            yield note("overfull", resource=resource.label, times=times)


def no_capacity(jobs: pl.DataFrame) -> NotApplicable:
    cores = max(round(most_held(jobs, "cpu")), 1)
    return NotApplicable(
        "a replay of jobs needs the cluster's capacity: ingest a hosts table or the output of "
        "`scontrol show nodes`, or give --host cpu=64,memory=512Gi --hosts N. One pool of the most "
        f"that the jobs held at once is --host cpu={cores} --hosts 1"
    )


def just_enough_hosts(
    past: Fleet, services: pl.DataFrame, settings: EvaluateSettings, info: TraceInfo
) -> tuple[Hosts, Note]:
    """Hosts for the 99th percentile of the fleet's total past CPU demand, and why so many."""
    running = services.filter("carried_over")
    kind = settings.host_types[0] if settings.host else _assumed_host(past, services, info)
    demand = total_use(Silence.of(past).filled, "cpu")[0] if past.steps else [0.0]
    needs = {
        "cpu": np.quantile(demand, DEMAND_PERCENTILE) / kind.cpu,
        "memory": HARD_LIMIT_HEADROOM
        * running["memory"].to_numpy().sum()
        / (kind.memory or np.inf),
        "workloads": HARD_LIMIT_HEADROOM * len(running) / (kind.workloads or np.inf),
    }
    binding = max(needs, key=lambda name: needs[name])
    count = settings.hosts or max(math.ceil(needs[binding]), 1)
    why = None if settings.hosts else binding
    size, assumed = kind.describe(info.normalised), not settings.host
    return _hosts([kind], [count]), note(
        "enough hosts", count=count, size=size, assumed=assumed, binding=why
    )


def _assumed_host(past: Fleet, services: pl.DataFrame, info: TraceInfo) -> HostType:
    usual = assumed_host(info.normalised)
    peaks = np.nan_to_num(highest(past, "cpu"))
    return replace(
        usual,
        cpu=float(np.max(peaks, initial=usual.cpu)),
        memory=float(services["memory"].to_numpy().max(initial=usual.memory or 0)),
    )
