"""Ends, CPU and class labels from readings, for workloads whose table gives none."""

from datetime import timedelta

import numpy as np
import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.silence import Silence
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.features.periods.interactive import workload_classes

LABELS = ("cpu_mean", "cpu_p95", "workload_class", "cpu_request")


def usage_labels(fleet: Fleet) -> pl.DataFrame:
    """Each workload's labels over the readings that it has."""
    fleet = fleet.take(~np.isnan(fleet["cpu"]).all(axis=1))
    labels = {
        "workload": fleet.names.tolist(),
        "cpu_mean": np.nanmean(fleet["cpu"], axis=1),
        "cpu_p95": [np.nanquantile(row, 0.95) for row in np.fmax(fleet["cpu_max"], fleet["cpu"])],
        "workload_class": workload_classes(fleet["cpu"], fleet.step_s).tolist(),
        "cpu_request": fleet.request("cpu"),
    }
    return pl.DataFrame(labels, {name: WORKLOADS.schema[name] for name in labels}).fill_nan(None)


def with_labels(workloads: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """The table with its gaps filled from `usage_labels`."""
    joined = workloads.join(labels, on="workload", how="left", maintain_order="left")
    filled = (pl.coalesce(name, f"{name}_right") for name in LABELS)
    return joined.with_columns(filled).select(workloads.columns)


def with_ends(workloads: pl.DataFrame, silence: Silence) -> pl.DataFrame:
    """The table in which a row derived from readings has an end only if it really has ended."""
    fleet = silence.filled
    judged = pl.col("derived") & pl.col("workload").is_in(fleet.names.tolist())
    known = pl.col("workload").is_in(fleet.names[silence.known].tolist())
    ended = pl.when(~known).then(pl.col("last_reading") + timedelta(seconds=fleet.step_s))
    return workloads.with_columns(
        ended=pl.when(judged).then(ended).otherwise("ended"),
        censored_end=pl.when(judged).then(known).otherwise("censored_end"),
    )
