"""The joint policy's cost: the weighted sum, over hosts and scenarios, of exp(k x load / capacity).

It is a smooth stand-in for overload that already grows as a host nears its capacity. Because
exp(a + b) = exp(a) exp(b), what a newcomer adds to every host is one matrix-vector product.
"""

import numpy as np

STEEPNESS = 10.0
HIGHEST_FILL = 3.0  # keeps a product of two pressures inside float32


def pressure(
    load: np.ndarray, capacity: np.ndarray | float, steepness: float = STEEPNESS
) -> np.ndarray:
    """Each scenario's cost. `capacity` broadcasts against `load`."""
    return np.exp(steepness * np.minimum(load / capacity, HIGHEST_FILL), dtype=np.float32)


def soft_excess(surplus: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Twice the demand expected above capacity, where `surplus` is load less capacity.

    This is max(0, surplus) under heavy-tailed noise of the given scale. Plans minimise it in
    place of `pressure`: it does not factorise, but one large spike counts only by its size.
    """
    return surplus + np.sqrt(surplus * surplus + noise * noise)
