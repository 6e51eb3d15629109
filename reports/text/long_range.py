"""A long-range forecast's backtest, in words."""

import numpy as np

from slackwater.core.tables.forecasts import quantile_name
from slackwater.core.units import counted, format_share
from slackwater.predictors.long_range.backtest import LINE, Backtest

UNTESTED = "Untested: the history is too short for a backtest, and the range is wide to match."


def against_rule(ratio: float | None, rule: str) -> str:
    if ratio is None:
        return ""
    name = "a straight line" if rule == LINE else "assuming no growth"
    better = ", so that rule did better" if round(ratio, 2) > 1 else ""
    return f"The loss was {ratio:.2f} times that of {name}, the better of two simple rules{better}."


def verdict(test: Backtest | None, levels: np.ndarray, per: str, weeks: int) -> str:
    """It reports the quantile that is nearest to q90."""
    if test is None:
        return UNTESTED
    place = int(np.abs(levels - 0.9).argmin())
    reach = counted(test.weeks, "week")
    sentences = [
        f"In {counted(test.folds, 'backtest')} of up to {reach}, {format_share(test.above[place])} "
        f"of {per}s were above {quantile_name(levels[place])}.",
        against_rule(test.loss_ratio, test.rule),
        f"All beyond the first {reach} is untested." * (test.weeks < weeks),
    ]
    return " ".join(filter(None, sentences))
