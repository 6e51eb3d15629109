"""Room for arrivals, as workloads without a name that are packed like the others.

Arrivals are no fluid: a job of 20 cores wastes a third of a host of 32. So each placeholder
has the size of a workload that really came, and together they add up to the forecast.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from slackwater.core.silence import Silence
from slackwater.predictors.demand.arrivals import Arrivals, Room
from slackwater.predictors.demand.sizes import cpu_column, memory_to_reserve
from slackwater.predictors.demand.spec import DemandSpec

MAX_PLACEHOLDERS = 1_000_000
_GOLDEN = (5**0.5 - 1) / 2  # multiples of it are evenly spread, however many are taken


@dataclass(frozen=True, eq=False)
class Placeholders:
    """`sizes` are pods' rows. They and today's transient pods use `share` of their CPU in each
    scenario. `margin` is how much of that CPU, and of each limited resource, is a margin."""

    sizes: pl.DataFrame
    share: np.ndarray
    margin: dict[str, float]


def placeholders(
    silence: Silence,
    sizes: pl.DataFrame,
    pods: pl.DataFrame,
    transient: np.ndarray,
    spec: DemandSpec,
) -> Placeholders:
    """The `transient` workloads take part of the room now, and leave it to others."""
    arrivals = Arrivals(silence, silence.known & ~transient, spec.horizon_s)
    column, pod = cpu_column(silence.filled), sizes["pod"].to_numpy()
    needs = _needs(sizes, spec)
    rooms = {
        resource: arrivals.room(need, spec.risk, column if resource == "cpu" else None)
        for resource, need in needs.items()
    }
    wanted = {
        resource: rooms[resource].level - need @ transient for resource, need in needs.items()
    }
    by_pod = {resource: np.bincount(pod, need) for resource, need in needs.items()}
    likeness = np.bincount(pod, arrivals.likeness * sizes["slots"].to_numpy())
    drawn, takes = _draw(by_pod, wanted, likeness)
    cpu, memory, gpu = (takes.get(resource, 0.0) for resource in ("cpu", "memory", "gpu"))
    requested = takes.get("cpu requests", np.ceil(cpu))
    chosen = pods[drawn].with_columns(
        pl.col("cpu_mean") * cpu,
        pl.col("cpu_request", "own_cpu_request") * requested,
        pl.col("memory_request", "memory_peak") * memory,
        pl.col("gpu") * np.ceil(gpu),
        owner=pl.lit(None, pl.String),
        host=pl.lit(None, pl.String),
    )
    margin = {resource: room.margin for resource, room in rooms.items()}
    return Placeholders(chosen, _share(rooms["cpu"]), margin)


def _needs(sizes: pl.DataFrame, spec: DemandSpec) -> dict[str, np.ndarray]:
    """What each workload takes of CPU, and of whatever else a host can run out of."""
    needs = {"cpu": sizes["cpu_mean"].to_numpy()}
    memory = memory_to_reserve(sizes, spec.memory_held)
    if spec.by_request:
        memory = np.maximum(memory, memory_to_reserve(sizes, held=False))
        needs["cpu requests"] = sizes["cpu_request"].fill_null(0).to_numpy()
    if any(np.isfinite(kind.memory or np.inf) for kind in spec.types):
        needs["memory"] = memory
    if sizes["gpu"].sum():
        needs["gpu"] = sizes["gpu"].to_numpy()
    if any(kind.workloads for kind in spec.types):
        needs["workloads"] = sizes["slots"].to_numpy()
    return needs


def _draw(
    needs: dict[str, np.ndarray], wanted: dict[str, float], likeness: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Pods drawn until all that is wanted is met, and the share of each need that each keeps."""
    order = np.argsort(needs["cpu"], kind="stable")
    chance = likeness[order].cumsum()
    usual = {resource: need @ likeness / max(chance[-1], 1e-9) for resource, need in needs.items()}
    count = max([0, *(wanted[resource] / mean for resource, mean in usual.items() if mean)])
    # A sample may fall short of the mean, and what is not needed is dropped.
    count = min(int(2 * count) + 100, MAX_PLACEHOLDERS) if count else 0
    drawn = order[np.searchsorted(chance, (0.5 + _GOLDEN * np.arange(count)) % 1 * chance[-1])]
    takes = {}
    for resource, need in needs.items():
        lacking = wanted[resource] - (need[drawn].cumsum() - need[drawn])
        share = np.divide(lacking, need[drawn], out=np.zeros(count), where=need[drawn] > 0)
        takes[resource] = np.where(share > 1e-3, np.minimum(share, 1), 0)
    useful = np.any([share > 0 for share in takes.values()], axis=0)
    return drawn[useful], {resource: share[useful] for resource, share in takes.items()}


def _share(cpu: Room) -> np.ndarray:
    return cpu.load / cpu.level if cpu.level else np.ones(len(cpu.load))
