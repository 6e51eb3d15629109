"""From tables of tenants and hosts to each tenant's fair number of tasks."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.hosts import split_labels
from slackwater.placement.shares.rules import RULES, Rule, tasks_alone, whole_share
from slackwater.placement.shares.solver import fair_tasks

RESOURCES = ("cpu", "memory", "gpu")
MAX_PAIRS = 200_000  # of a tenant and a kind of host: the variables of the linear program
TOO_LARGE = "no allowed host holds one whole task"


def parse_rule(policy: str, resources: Sequence[str]) -> tuple[Rule, int]:
    """The rule in `tsf` or `cmmf:resource=memory`, and the position of that resource."""
    name, _, option = policy.strip().partition(":")
    key, _, resource = (option or "resource=cpu").partition("=")
    rule = next((rule for rule in RULES if rule == name.lower()), None)
    if rule is None:
        raise InputError(f"unknown policy {name!r}; choose from {', '.join(RULES)}")
    if option and (rule != "cmmf" or key != "resource" or resource not in resources):
        raise InputError(
            f"policy {policy!r}: the only option is cmmf:resource= one of {', '.join(resources)}"
        )
    return rule, resources.index(resource)


def allocate(
    tenants: pl.DataFrame,
    hosts: pl.DataFrame,
    policy: str = "tsf",
    resources: Sequence[str] = RESOURCES,
) -> pl.DataFrame:
    """Rows of `shares`. Hosts without a figure have unlimited memory, and none of anything else."""
    rule, counted = parse_rule(policy, resources)
    demand = tenants.select(pl.col(resources).fill_null(0)).to_numpy().astype(float)
    one_host, count, allowed = _kinds_of_host(tenants, hosts, resources)
    capacity = one_host * count[:, None]  # for divisible tasks, equal hosts are one large host
    _check(tenants["tenant"], demand, capacity, allowed)
    if rule == "cmmf":
        _check_counted(tenants["tenant"], demand[:, counted], capacity[:, counted], policy)
    weight = tenants["weight"].fill_null(1).to_numpy()
    most = np.where(weight > 0, tenants["max_tasks"].fill_null(np.inf).to_numpy(), 0)
    tasks = fair_tasks(demand, capacity, allowed, weight, most, rule, counted).sum(axis=1)

    pairs = list(zip(demand, allowed, strict=True))
    whole = np.array([whole_share(rule, d, capacity, a, counted) for d, a in pairs])
    fits = [(tasks_alone(d, one_host[a]) >= 1 - 1e-9).any() for d, a in pairs]
    return tenants.select(
        "tenant",
        tasks=pl.Series(tasks).round_sig_figs(7),
        share=pl.Series(tasks / np.where(whole > 0, whole, 1)).round_sig_figs(7),
        policy=pl.lit(rule),
        note=pl.Series([None if fit else TOO_LARGE for fit in fits], dtype=pl.String),
    )


def _kinds_of_host(
    tenants: pl.DataFrame, hosts: pl.DataFrame, resources: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Hosts that no tenant tells apart: one's capacity, their count, and who may use them."""
    wanted = [split_labels(text) for text in tenants["allowed"]]
    named = frozenset().union(*wanted)
    kinds = hosts.group_by(
        *(pl.col(name).fill_null(np.inf if name == "memory" else 0) for name in resources),
        "labels",
        pl.when(pl.col("host").is_in(list(named))).then("host"),
        maintain_order=True,
    ).len()
    counts: dict[tuple[tuple[float, ...], frozenset[str]], int] = {}
    for *size, text, name, count in kinds.iter_rows():
        kind = tuple(size), (split_labels(text) | {name}) & named
        counts[kind] = counts.get(kind, 0) + count
    if len(tenants) * len(counts) > MAX_PAIRS:
        raise InputError(
            f"{len(tenants):,} tenants on {len(counts):,} kinds of host make more than "
            f"{MAX_PAIRS:,} pairs; round the hosts' sizes, or name labels instead of single hosts"
        )
    allowed = [[not own or bool(own & labels) for _, labels in counts] for own in wanted]
    sizes = np.array([size for size, _ in counts], float)
    return sizes, np.array(list(counts.values())), np.array(allowed)


def _check(names: pl.Series, demand: np.ndarray, capacity: np.ndarray, allowed: np.ndarray) -> None:
    for name, own, hosts in zip(names, demand, allowed, strict=True):
        if not hosts.any():
            raise InputError(f"tenant {name!r}: no host has a name or label that `allowed` lists")
        if np.isinf(tasks_alone(own, capacity)).any():
            raise InputError(
                f"tenant {name!r}: its tasks need nothing that the hosts limit, so any number fit"
            )


def _check_counted(names: pl.Series, demand: np.ndarray, capacity: np.ndarray, policy: str) -> None:
    if np.isinf(capacity).any():
        raise InputError(f"{policy} shares out a resource that not every host states")
    for name in names.filter(demand == 0):
        raise InputError(f"tenant {name!r} needs none of the resource that {policy} shares out")
