"""Rightsizing in words, for both the report and the command."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from slackwater.core.trace import TraceInfo
from slackwater.core.units import counted, format_share
from slackwater.predictors.rightsizing.backtest import AUTO, KRR, VPA
from slackwater.predictors.rightsizing.patches import by_owner
from slackwater.reports.data import RESOURCE_NAMES
from slackwater.reports.text.advice import show

BASELINES = "KRR and VPA are the usual open-source tools for sizing Kubernetes' requests."
MAX_NAMED = 3


def savings(advice: pl.DataFrame, info: TraceInfo) -> str:
    """What the advice does to the fleet's requests."""
    alive = advice.filter("alive").sort("resource")
    if alive["reason"].str.starts_with("insufficient data").all():
        return "There is too little history to advise on requests; that takes three days."
    only_raised = (pl.col("resource") == "memory") & (info.memory_kind != "held")
    only_raised &= pl.col("current").sum().over("resource") > 0
    parts = alive.filter(~only_raised).partition_by("resource")
    changes = ", and ".join(filter(None, (_change(rows, info.normalised) for rows in parts)))
    sentences = [f"With rightsizing, {changes}."] if changes else []
    if len(memory := alive.filter(only_raised)):
        sentences.append(_rises(memory, info.normalised))
    return " ".join(sentences) or "Rightsizing changes no request."


def _change(rows: pl.DataFrame, normalised: bool) -> str:
    resource = rows["resource"][0]
    label = resource.replace("cpu", "CPU")
    before, after = (float(rows[column].sum()) for column in ("current", "request"))
    old, new = (show(amount, resource, normalised) for amount in (before, after))
    if before and abs(after - before) > 1e-9 * before:
        change = f"{format_share(abs(after / before - 1))} {'less' if after < before else 'more'}"
        return f"{label} requests go from {old} to {new} ({change})"
    return f"{label} requests {'stay at' if before else 'come to'} {new}" if after else ""


def _rises(memory: pl.DataFrame, normalised: bool) -> str:
    """Memory that may only rise has no total to speak of: one stray peak can make up most of it."""
    text = "Memory is never lowered here, as the readings may understate it."
    if not len(raised := memory.filter(pl.col("saving") < 0).sort("saving")):
        return text
    more, largest = -float(raised["saving"].sum()), raised.head(MAX_NAMED)
    text += (
        f" Peaks near or above the request add {show(more, 'memory', normalised)} for "
        f"{counted(len(raised), 'workload')}"
    )
    if len(raised) > MAX_NAMED and (share := -float(largest["saving"].sum()) / more) > 0.5:
        names = ", ".join(largest["workload"])
        return f"{text}; check the peaks of {names}, which make up {format_share(share)} of that."
    return f"{text}."


def by_model(scores: pl.DataFrame, resource: str) -> dict[str, dict[str, float]]:
    """Each method's figures, and the workload-days behind them as `days`."""
    found: dict[str, dict[str, float]] = {}
    for row in scores.filter(target=resource).iter_rows(named=True):
        found.setdefault(row["model"], {"days": row["count"]})[row["metric"]] = row["value"]
    return found


def verdict(scores: pl.DataFrame, resource: str, method: str) -> str:
    """Which method the advice follows, and how choosing on earlier folds did on later ones."""
    models, name = by_model(scores, resource), RESOURCE_NAMES[resource]
    if not models:
        return f"{name}: the history is too short for a backtest, so the advice follows KRR's rule."
    follows = f'{name} advice follows our method "{method}", which did best in the backtest.'
    if method in (KRR, VPA):
        rule = f"{method.upper()}'s rule"
        follows = f"{name}: within KRR's total nothing beat {rule}, so the advice follows it."
    if AUTO not in models:
        return f"{follows} There was only one fold, so that choice is untested."
    ours, krr = models[AUTO], models[KRR]
    if resource == "cpu":
        shortage = f"{format_share(ours['unserved'])} of demand lay above the request"
        theirs = format_share(krr["unserved"])
    else:
        shortage = (
            f"{ours['days_above']:,.0f} of {ours['days']:,} workload-days went above the request"
        )
        theirs = f"{krr['days_above']:,.0f}"
    return (
        f"{follows} Choosing on earlier folds only, {shortage} (KRR: {theirs}), at "
        f"{ours['reserved'] / krr['reserved']:.2f} times KRR's reservation."
    )


def verdicts(scores: pl.DataFrame, figures: Mapping[str, Any]) -> Iterator[str]:
    for resource in RESOURCE_NAMES:
        if method := figures.get(f"{resource} method"):
            yield verdict(scores, resource, method)
    if patterns := figures.get("unmatched overrides"):
        yield f"These overrides match no workload: {patterns}"


def readable(advice: pl.DataFrame, normalised: bool) -> pl.DataFrame:
    """A row for each owner and resource: first those with a warning, then by share saved."""
    share = pl.col("saving").abs() / pl.col("saving").abs().sum().clip(1e-9).over("resource")
    rows = by_owner(advice).sort(pl.col("warning").is_null(), -share, maintain_order=True)
    amounts = ["current", "request", "limit", "saving"]
    texts = {
        name: [
            None if amount is None else show(amount, resource, normalised)
            for amount, resource in rows.select(name, "resource").iter_rows()
        ]
        for name in amounts
    }
    shown = rows.with_columns(pl.Series(name, text, pl.String) for name, text in texts.items())
    return shown.select("workload", "replicas", "resource", *amounts, "reason")
