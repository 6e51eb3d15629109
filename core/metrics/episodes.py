"""How long trouble lasts."""

import numpy as np


def longest_episode(trouble: np.ndarray) -> int:
    """The most consecutive true steps in any row of hosts x steps."""
    edges = np.flatnonzero(np.diff(np.pad(trouble, ((0, 0), (1, 1))).ravel()))
    return int((edges[1::2] - edges[::2]).max(initial=0))
