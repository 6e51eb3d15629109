"""The arrival models, in words."""

from collections.abc import Sequence


def baseline_in_use(targets: Sequence[str]) -> str:
    """For the targets of a bundle that its learned models do not answer."""
    return (
        f"For {', '.join(targets)} it repeats the last similar workload, "
        "since no backtest showed a model to do better."
    )
