"""What the Grid Workloads Archive's VM traces share: a file for each VM, with the same columns."""

from typing import Any

import polars as pl

from slackwater.core.tables.inputs import READINGS
from slackwater.core.units import KIB
from slackwater.warehouse.parsing.rows import Batch, Rows

AMOUNTS = {
    "cpu cores": "cores",
    "cpu usage [%]": "percent",
    "memory capacity provisioned [kb]": "memory_size",
    "memory usage [kb]": "memory_used",
    "disk read throughput [kb/s]": "disk_read",
    "disk write throughput [kb/s]": "disk_written",
    "network received throughput [kb/s]": "received",
    "network transmitted throughput [kb/s]": "sent",
}


def to_readings(rows: Rows, credit: str, **key: Any) -> Batch:
    """`key` gives the workload and the time."""
    rows.reject(pl.col("cores") == 0, "the VM is switched off", malformed=False)
    if (rows.frame["percent"] > 100).any():
        rows.notes.append("CPU above 100% counts as all of the VM's cores.")
    return rows.finish(
        READINGS,
        {"memory_kind": "active", "credit": credit},
        cpu=pl.col("percent").clip(upper_bound=100) / 100 * pl.col("cores"),
        cpu_request="cores",
        memory=pl.col("memory_used") * KIB,
        memory_request=pl.col("memory_size") * KIB,
        disk=(pl.col("disk_read") + pl.col("disk_written")) * KIB,
        network=(pl.col("received") + pl.col("sent")) * KIB,
        **key,
    )
