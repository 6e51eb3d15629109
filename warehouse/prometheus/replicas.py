"""Numbering a controller's pods, so that a replica's history outlives any one pod.

At each step the pods, in order of name, are replicas 0, 1, 2 and so on. While new pods are
replacing old ones, there are no more replicas than just before or after, and the surplus pods
share a replica with another.
"""

import polars as pl

from slackwater.core.units import HOUR

# Old and new pods that run side by side for longer than this are really both there.
LONGEST_ROLLOUT_S = 3 * HOUR
_HANDOVER_STEPS = 3
_AT = ["controller", "step"]


def number_replicas(present: pl.DataFrame, step_s: int, last_step: int) -> pl.DataFrame:
    """Columns pod, step, replica and born, the pod's first step.

    `present` has a row for each pod and step, with its controller, generation, ordinal (null
    unless its name gives one) and whether it `rolls`. Pods are numbers, in order of name.
    """
    step = pl.col("step")
    pods = present.with_columns(born=step.min().over("pod"), gone=step.max().over("pod"))
    pods = pods.sort(*_AT, "pod").with_columns(rank=pl.int_range(pl.len()).over(_AT))
    pods = pods.join(_replica_counts(pods, step_s, last_step), on=_AT)
    replica = pl.coalesce("ordinal", pl.col("rank") % pl.col("replicas"))
    return pods.select("pod", "step", "born", replica=replica)


def _replica_counts(pods: pl.DataFrame, step_s: int, last_step: int) -> pl.DataFrame:
    step, gone = pl.col("step"), pl.col("gone")
    leaving = (gone - step < _HANDOVER_STEPS) & (gone < last_step)
    steps = pods.group_by(_AT).agg(
        pods=pl.len(),
        rolls=pl.first("rolls"),
        mixed=pl.min("generation") != pl.max("generation"),
        newest=pl.max("born"),
        oldest_leaving=pl.when(leaving).then("born").min(),
    )
    newest = pl.col("newest")
    handover = (step - newest < _HANDOVER_STEPS) & (pl.col("oldest_leaving") < newest)
    changing = pl.col("rolls") & (pl.col("mixed") | handover.fill_null(False))
    steps = steps.sort(_AT).with_columns(changing=changing)
    steps = steps.with_columns(run=pl.struct("controller", "changing").rle_id())
    brief = (step.max() - step.min()).over("run") * step_s < LONGEST_ROLLOUT_S
    settled = pl.when(~pl.col("changing")).then("pods")
    around = pl.max_horizontal(
        settled.forward_fill().over("controller"), settled.backward_fill().over("controller")
    )
    replicas = pl.when(pl.col("changing") & brief).then(around).fill_null(pl.col("pods"))
    return steps.select(*_AT, replicas=replicas)
