"""A forecast's backtest and fallbacks, in words."""

import polars as pl

from slackwater.core.settings.forecast import ForecastSettings
from slackwater.core.tables.forecasts import quantile_name
from slackwater.core.units import counted, format_duration, format_share, listed
from slackwater.predictors.forecast.ensemble import AUTO, BASELINE
from slackwater.predictors.forecast.fallback import NO_READINGS, SPARSE, TOO_NEW

_CAUTION = "q99 is at least the request, or twice the highest reading where there is none"
_FALLBACKS = {
    TOO_NEW: f"under three days or two periods of history; {_CAUTION}",
    SPARSE: f"readings in under 24 hours of the last two weeks; {_CAUTION}",
    NO_READINGS: "a request but no reading of a resource; every quantile is the request",
}


def fallbacks_in_words(forecasts: pl.DataFrame) -> list[str]:
    """A sentence for each fallback in a table of forecasts."""
    first_hour = forecasts.filter(pl.col("time") == pl.col("origin"))
    counts = dict(first_hour["basis"].value_counts().iter_rows())
    return [
        f'{counts[name]:,} of {len(first_hour):,} series are marked "{name}": {meaning}.'
        for name, meaning in _FALLBACKS.items()
        if name in counts
    ]


def figure(scores: pl.DataFrame, model: str, metric: str) -> float | None:
    """One overall figure from the scores of one task and resource."""
    values = scores.filter(model=model, metric=metric, slice="all")["value"]
    return values[0] if len(values) else None


def loss_ratio(scores: pl.DataFrame, model: str) -> float | None:
    """The model's loss as a multiple of the rule's."""
    ours, rule = figure(scores, model, "loss"), figure(scores, BASELINE, "loss")
    return ours / rule if ours is not None and rule else None


def blend_in_words(scores: pl.DataFrame) -> str:
    weights = scores.filter(metric="weight").select("model", "value").rows()
    if len(weights) == 1:
        return weights[0][0]
    return ", ".join(f"{format_share(share)} {model}" for model, share in weights)


def verdict(scores: pl.DataFrame, settings: ForecastSettings) -> str:
    """From the scores of one task and resource. It reports the quantile that is nearest to q95."""
    model, per = settings.model, settings.per
    level = min(settings.quantiles, key=lambda level: abs(level - 0.95))
    name = quantile_name(level)
    covered = figure(scores, model, f"coverage_{name}")
    if covered is None:
        return f"Untested ({blend_in_words(scores)}): the history is too short for a backtest."
    tested_s, folds = scores.filter(model=model, metric="horizon_s").select("value", "count").row(0)
    tested = format_duration(tested_s)
    sentences = [
        f"In {counted(folds, 'backtest')} of {tested}, {format_share(1 - covered)} of {per}s "
        f"were above {name}.",
        f"That is far more than {format_share(1 - level)}, so do not take it for a ceiling."
        * too_often(covered, level),
        _worst_tenant(scores, settings, level),
        _against_rule(scores, model),
        f"{per.capitalize()}s beyond the first {tested} are untested."
        * (tested_s < settings.horizon),
    ]
    return " ".join(filter(None, sentences))


def too_often(covered: float, level: float) -> bool:
    """Whether a quantile was passed over twice as often as it should be."""
    return 1 - covered > 2 * (1 - level)


def stated_in_words(never_ran: int, unsized: int) -> str:
    left_out = [
        f"{counted(count, 'job')} {cause}"
        for count, cause in ((never_ran, "that never ran"), (unsized, "of no known size"))
        if count
    ]
    return "With no readings, use is what the running jobs asked for, or their cpu_mean." + (
        f" That leaves out {listed(left_out)}." if left_out else ""
    )


def _worst_tenant(scores: pl.DataFrame, settings: ForecastSettings, level: float) -> str:
    own = scores.filter(
        pl.col("slice").str.starts_with("tenant "),
        model=settings.model,
        metric=f"coverage_{quantile_name(level)}",
    )
    if len(own) < 2:
        return ""
    name, covered = own.sort("value", "slice").select("slice", "value").row(0)
    return f"The most was {format_share(1 - covered)}, for the {name}."


def _against_rule(scores: pl.DataFrame, model: str) -> str:
    ratio = loss_ratio(scores, model)
    if model == BASELINE or ratio is None:
        return ""
    loss = f"The loss was {ratio:.2f} times that of the by-hour rule"
    if model != AUTO:
        return f"{loss}, so the rule did better." if ratio > 1 else f"{loss}."
    if figure(scores, BASELINE, "weight") == 1:
        return f"{loss}; the rule did best, so the forecast is the rule, calibrated."
    loss += ", which could be chance" * (ratio > 1)
    return f"{loss}; the forecast uses {blend_in_words(scores)}."
