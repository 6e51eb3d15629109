"""Planning policies, one in each file. A policy says how workloads add up on a host."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from slackwater.core.registry import Registry

if TYPE_CHECKING:
    from slackwater.placement.pack.demand import Demand

DEFAULT_POLICY = "joint"
SMALL_FLEET = 400  # workloads; up to here a more thorough search costs little


@dataclass(frozen=True, eq=False)
class Footprint:
    """Workloads x columns, in cores. A host's load is the sum of its workloads' rows.

    With `weights`, the columns are scenarios, and a host costs its expected excess over them.
    Without, they are sizes that must each fit. `swing` then adds to the first size the length
    of its summed rows, which is how deviations add up.
    """

    columns: np.ndarray
    weights: np.ndarray | None = None
    swing: np.ndarray | None = None


@dataclass(frozen=True)
class Policy:
    """`by_request` policies read no usage. `best_fit` ones choose the host whose peak rises
    least, where the others take the first that has room. The search over scenarios begins with
    the packing of `starts_from`."""

    description: str
    footprint: Callable[["Demand"], Footprint]
    by_request: bool = False
    best_fit: bool = False
    starts_from: "Policy | None" = None


POLICIES: Registry[Policy] = Registry("policy", __name__, "POLICY")
