"""CPU and class labels from readings, for workloads whose table gives none."""

import numpy as np
import polars as pl

from slackwater.core.fleet import Fleet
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
