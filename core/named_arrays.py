"""Nested state as one flat mapping of arrays, named `outer.inner`, which is what .npz holds."""

from collections.abc import Mapping

import numpy as np


def add_prefix(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays, each named `prefix.name`."""
    return {f"{prefix}.{name}": np.asarray(array) for name, array in arrays.items()}


def strip_prefix(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    """The reverse of `add_prefix`: the arrays named `prefix.name`, by that name."""
    names = [name for name in arrays if name.startswith(f"{prefix}.")]
    return {name.removeprefix(f"{prefix}."): arrays[name] for name in names}
