"""The resources that workloads use and hosts offer. Everything else takes its list from here."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Resource:
    """`name` is its column in `readings` and `hosts`, and begins those of its peak and request.

    A shortage of a `compressible` resource slows workloads down; of another, it kills them or keeps
    them from starting. With `whole_devices`, a workload holds what it requests, used or not.
    """

    name: str
    label: str
    unit: str
    compressible: bool
    whole_devices: bool = False

    @property
    def peak(self) -> str:
        return f"{self.name}_max"

    @property
    def request(self) -> str:
        return f"{self.name}_request"


CPU = Resource("cpu", "CPU", "cores", compressible=True)
MEMORY = Resource("memory", "memory", "bytes", compressible=False)
GPU = Resource("gpu", "GPU", "GPUs", compressible=False, whole_devices=True)

RESOURCES = {resource.name: resource for resource in (CPU, MEMORY, GPU)}
# Those that are handed out in any amount, and so have limits and can be rightsized.
DIVISIBLE = tuple(name for name, resource in RESOURCES.items() if not resource.whole_devices)
PEAKS = {name: resource.peak for name, resource in RESOURCES.items()}
REQUESTS = tuple(resource.request for resource in RESOURCES.values())
LIMITS = tuple(f"{name}_limit" for name in DIVISIBLE)
# For sorting a table's rows by their `resource`, in the order above.
RESOURCE_ORDER = pl.col("resource").cast(pl.Enum(list(RESOURCES)))
