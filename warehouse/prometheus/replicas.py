"""Numbering a controller's pods, so that a replica's history outlives any one pod.

At each step the pods, in order of name, are replicas 0, 1, 2 and so on. While new pods are
replacing old ones, there are no more replicas than just before or after, and the surplus pods
share a replica with another.
"""

import numpy as np
import polars as pl

from slackwater.core.units import HOUR
from slackwater.warehouse.prometheus.cells import distinct, key_of, run_starts, step_of, thing_of

# Old and new pods that run side by side for longer than this are really both there.
LONGEST_ROLLOUT_S = 3 * HOUR
_HANDOVER_STEPS = 3
_NEVER = np.iinfo(np.int64).max


def number_replicas(
    pod: np.ndarray, step: np.ndarray, pods: pl.DataFrame, step_s: int, last_step: int
) -> dict[str, np.ndarray]:
    """For each reading, its `replica` and the step at which its pod was `born`.

    `pods` has a row for each pod, in order of name: its controller, generation, ordinal (-1
    unless its name gives one) and whether it `rolls`.
    """
    born, gone = np.full(len(pods), _NEVER), np.zeros(len(pods), np.int64)
    np.minimum.at(born, pod, step)
    np.maximum.at(gone, pod, step)
    pods = pods.with_columns(born=born, gone=gone)
    keys = key_of(pod, step)
    present = distinct(keys)
    at = key_of(pods["controller"].to_numpy()[thing_of(present)], step_of(present))
    order = np.argsort(at, kind="stable")
    starts = run_starts(at[order])
    steps = _steps(pods[thing_of(present)[order]], step_of(at[order]), starts, last_step)
    rank = np.arange(len(at)) - np.repeat(starts, steps["pods"])
    replica = np.empty(len(at), np.int64)
    replica[order] = rank % np.repeat(_replica_counts(steps, step_s), steps["pods"])
    ordinal = pods["ordinal"].to_numpy()[pod]
    ranked = replica[np.searchsorted(present, keys)]
    return {"replica": np.where(ordinal < 0, ranked, ordinal), "born": born[pod]}


def _steps(
    present: pl.DataFrame, step: np.ndarray, starts: np.ndarray, last_step: int
) -> pl.DataFrame:
    """For each controller and step: how many pods it has, and whether they are changing."""
    born, gone, generation = (present[name].to_numpy() for name in ("born", "gone", "generation"))
    mixed = np.minimum.reduceat(generation, starts) != np.maximum.reduceat(generation, starts)
    leaving = (gone - step < _HANDOVER_STEPS) & (gone < last_step)
    oldest_leaving = np.minimum.reduceat(np.where(leaving, born, _NEVER), starts)
    newest = np.maximum.reduceat(born, starts)
    handover = (step[starts] - newest < _HANDOVER_STEPS) & (oldest_leaving < newest)
    return pl.DataFrame(
        {
            "controller": present["controller"].gather(starts),
            "step": step[starts],
            "pods": np.diff(starts, append=len(step)),
            "changing": present["rolls"].to_numpy()[starts] & (mixed | handover),
        }
    )


def _replica_counts(steps: pl.DataFrame, step_s: int) -> np.ndarray:
    step, changing = pl.col("step"), pl.col("changing")
    steps = steps.with_columns(run=(2 * pl.col("controller") + changing).rle_id())
    brief = (step.max() - step.min()).over("run") * step_s < LONGEST_ROLLOUT_S
    settled = pl.when(~changing).then("pods")
    around = pl.max_horizontal(
        settled.forward_fill().over("controller"), settled.backward_fill().over("controller")
    )
    replicas = pl.when(changing & brief).then(around).fill_null(pl.col("pods"))
    return steps.select(replicas).to_series().to_numpy()
