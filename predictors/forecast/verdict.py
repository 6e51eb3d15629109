"""What a forecast's backtest says, in words."""

import polars as pl

from slackwater.core.units import format_duration, format_share
from slackwater.predictors.forecast.recipe import AUTO, RULE

RULE_IN_WORDS = "the by-hour rule"


def figure(scores: pl.DataFrame, model: str, metric: str) -> float | None:
    """One overall figure from the scores of one task and resource."""
    values = scores.filter(model=model, metric=metric, slice="all")["value"]
    return values[0] if len(values) else None


def loss_ratio(scores: pl.DataFrame, model: str) -> float | None:
    """The model's loss as a multiple of the rule's."""
    ours, rule = figure(scores, model, "loss"), figure(scores, RULE, "loss")
    return ours / rule if ours is not None and rule else None


def blend_in_words(scores: pl.DataFrame) -> str:
    weights = scores.filter(metric="weight").select("model", "value").rows()
    if len(weights) == 1:
        return weights[0][0]
    return ", ".join(f"{format_share(share)} {model}" for model, share in weights)


def verdict(scores: pl.DataFrame, model: str, horizon_s: int) -> str:
    """From the scores of one task and resource."""
    covered, ratio = figure(scores, model, "coverage_q95"), loss_ratio(scores, model)
    if covered is None:
        return f"The history is too short for a backtest, so this forecast ({blend_in_words(scores)}) is untested."
    tested_s, folds = scores.filter(model=model, metric="horizon_s").select("value", "count").row(0)
    test = f"In {folds} backtest{'s' * (folds > 1)} of {format_duration(tested_s)}"
    if model == AUTO and figure(scores, RULE, "weight") == 1:
        covered = figure(scores, RULE, "coverage_q95") or 0
        result = f"nothing beat {RULE_IN_WORDS}, so the forecast is that rule, calibrated. Before calibration,"
    elif model == RULE or ratio is None:
        result = ""
    else:
        used = f" ({blend_in_words(scores)})" if model == AUTO else ""
        better = ", so the rule did better" if ratio > 1 else ""
        result = f"{model}{used} had {ratio:.2f} times the loss of {RULE_IN_WORDS}{better};"
    parts = [f"{test},", result, f"{format_share(1 - covered)} of hours were above q95."]
    if tested_s < horizon_s:
        parts.append(f"Hours beyond the first {format_duration(tested_s)} are untested.")
    return " ".join(filter(None, parts))
