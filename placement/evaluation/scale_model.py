"""A small cluster that is as busy as a large one, so that a survey of any log is quick."""

import math

import numpy as np
import polars as pl

from slackwater.placement.cluster.hosts import Hosts

# Each component is placed singly, and some policies score every host for it.
MAX_COMPONENTS, MAX_OFFERS = 50_000, 20_000_000


def shrinkage(jobs: pl.DataFrame, hosts: Hosts) -> int:
    """The power of two by which the cluster must shrink; 1 if it is small enough."""
    components = int((jobs["core"] + jobs["elastic"]).sum())
    needed = max(components / MAX_COMPONENTS, math.sqrt(components * len(hosts) / MAX_OFFERS), 1)
    return 1 if len(hosts) == 1 else 2 ** math.ceil(math.log2(needed))


def shrunk(jobs: pl.DataFrame, hosts: Hosts, times: int) -> tuple[pl.DataFrame, Hosts]:
    """That share of each partition's hosts and of its jobs' components, rounded at random.

    A job that is left with no component is dropped.
    """
    rows = [row for group in hosts.partitions() for row in _evenly(group, len(group) / times)]
    fewer = hosts.take(np.sort(rows))
    texts = jobs["allowed"].fill_null("")
    shares = {text: fewer.mask(text).sum() / hosts.mask(text).sum() for text in texts.unique()}
    share = texts.replace_strict(shares, return_dtype=pl.Float64)
    draw = pl.col("workload").hash(0) / 2.0**64
    size = ((pl.col("core") + pl.col("elastic")) * share + draw).floor().cast(pl.Int64)
    core = (pl.col("core") * share + draw).floor().cast(pl.Int64).clip(1)
    return jobs.with_columns(core=core, elastic=size - core).filter(pl.col("elastic") >= 0), fewer


def _evenly(rows: np.ndarray, count: float) -> np.ndarray:
    whole = max(round(count), 1)
    return rows[(np.arange(whole) + 1) * len(rows) // whole - 1]
