"""GPUs that are held and not used. They come whole, so there is no smaller request to advise."""

import numpy as np
import polars as pl

from slackwater.core.aggregates import highest
from slackwater.core.fleet import Fleet
from slackwater.core.resources import GPU
from slackwater.core.silence import Silence
from slackwater.core.tables.advice import IDLE_GPUS
from slackwater.predictors.rightsizing.parameters import PARAMS


def idle_gpus(fleet: Fleet) -> pl.DataFrame:
    """Rows of `idle_gpus`. Only time in which its GPUs were read counts."""
    fleet = fleet.take(Silence.of(fleet).alive & (fleet.request(GPU.name) > 0))
    if GPU.peak not in fleet or not len(fleet):
        return IDLE_GPUS.empty()
    held, use = fleet.request(GPU.name), fleet[GPU.peak]
    busy = use >= PARAMS.idle_gpu_share * held[:, None]
    since_busy = np.cumsum(busy[:, ::-1], axis=1) == 0
    idle_s = np.count_nonzero(since_busy & ~np.isnan(use[:, ::-1]), axis=1) * fleet.step_s
    rows = fleet.attributes.select(
        "workload", "owner", gpus=held, idle_s=idle_s, peak=highest(fleet, GPU.peak)
    )
    idle = rows.filter(pl.col("idle_s") >= PARAMS.idle_gpu_s)
    return IDLE_GPUS.conform(idle.sort(-pl.col("gpus") * pl.col("idle_s"), "workload"))
