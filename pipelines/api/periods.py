import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.tables.periods import GROUPS, LABELS, PERIODS, SHAPES
from slackwater.pipelines.runner import HomePath, Runner
from slackwater.pipelines.step import STEPS

_SHOWN = {
    "periods": ("periods", PERIODS),
    "shapes": ("periods", SHAPES),
    "labels": ("labels", LABELS),
    "groups": ("groups", GROUPS),
}


def periods(
    show: str = "periods", *, home: HomePath = None, trace: str | None = None
) -> pl.DataFrame:
    """Each workload's `periods`, `shapes` or `labels`, or the `groups` that move together."""
    if show not in _SHOWN:
        raise InputError(f"cannot show {show!r}; choose from {', '.join(_SHOWN)}")
    step, table = _SHOWN[show]
    return Runner(home, trace).result(STEPS.get(step)).table(table)
