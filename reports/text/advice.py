"""The reasons and warnings beside each advised request."""

from functools import partial
from typing import Any

import polars as pl

from slackwater.core.tables.advice import ADVICE
from slackwater.core.units import format_bytes, format_duration, format_share

# By `Reason.code`. The places are its fields, and `span_s` is shown as a duration.
SENTENCES = {
    "above peak": "its peak in {span_s} was {amount}; {margin} of margin",
    "covers": "covers {share} of the last {span_s}; its peak was {amount}",
    "skipped": "left alone by an override",
    "autoscaled": "left alone: a horizontal autoscaler scales on it",
    "killed": "OOM-killed at {amount}, so it needs more than that",
    "too new": "insufficient data: too few readings in {span_s}",
    "outgrown": "insufficient data: too few readings in {span_s}, but it has already used {amount}",
    "throttled": (
        "throttled in {share} of periods when busy, so usage is a lower bound; "
        "raise or remove the limit"
    ),
    "not held": "not lowered: the readings may be less than the memory it holds",
    "idle": "idle: it used next to nothing, and gets the least request",
    "at minimum": "held at the minimum of an override",
    "at maximum": "held at the maximum of an override",
    "kept guaranteed": "kept Guaranteed: lowering the request would lower the limit",
    "stays guaranteed": "stays Guaranteed",
    "larger than any host": "no host is this large ({amount} at most)",
    "unsafe maximum": "the override's maximum, {amount}, is not known to be safe",
    "above limit": "the request exceeds today's limit of {amount}, which rises too",
    "limit rises after kill": "it was OOM-killed, so the limit rises",
    "was killed": "it was OOM-killed",
    "month end": "not cut below {amount}, which it used at a month's end",
    "recurs": "not cut below {amount}, which it uses again every week or month",
    "busier before": "not cut below {amount}, which it used earlier in its history",
    "often busy": "not cut below {amount}, half of the 95th percentile of its whole history",
    "cpu growing": "not cut below {amount}, which its steady growth reaches within a month",
    "growing": "not lowered while it grows, and enough for the coming week",
    "leak": "its memory grows by {amount} a day, which may be a leak",
    "brief": "not lowered: its runs are too brief for the readings to show what it needs",
    "seems autoscaled": "left alone: its replicas come and go as under a horizontal autoscaler",
    "init": "left alone: it is an init container",
    "unlisted": "left alone: no metric says that it is among its pod's containers",
    "injected": "left alone: it is set where it is injected; its peak was {amount}",
    "small": "held back: a change to {amount} is not worth a restart",
    "in range": "kept within the namespace's LimitRange",
    "above range": "it needs {amount}, which the namespace's LimitRange forbids",
    "withheld": "left alone, though {amount} would suit it",
    "pod range": "the namespace's LimitRange would forbid its pods",
    "quota": "its controller needs {margin} more, and the namespace's quota has {amount} left",
    "under its mean": "it uses {amount} on average, more than it requests",
    "under its peak": "it has used {amount}, more than it requests",
    "will outgrow": "growing by {amount} a day, it passes its request within a week",
    "limit rises": "the limit rises with the request",
}


def show(amount: float, resource: str, normalised: bool = False) -> str:
    """`250m`, `2.5 cores`, `512 MiB`."""
    if normalised:
        return f"{amount:.3g}"
    if resource == "memory":
        return format_bytes(amount)
    if abs(amount) < 1:
        return f"{amount * 1000:.0f}m"
    return f"{round(amount, 2 if abs(amount) < 100 else 0):,g} {'core' if amount == 1 else 'cores'}"


def with_reasons(advice: pl.DataFrame, normalised: bool) -> pl.DataFrame:
    """Rows of `advice`, from the result of `advise_fleet`. A reason ends with its warnings."""
    texts = [
        [_said(each, resource, normalised) for each in (reasons + warnings, warnings, unsafe)]
        for resource, reasons, warnings, unsafe in advice[
            "resource", "reasons", "warnings", "unsafe"
        ].rows()
    ]
    schema = dict.fromkeys(("reason", "warning", "unsafe"), pl.String)
    return advice.with_columns(pl.DataFrame(texts, schema, orient="row")).select(
        ADVICE.schema.keys()
    )


def _said(reasons: list[dict[str, Any]], resource: str, normalised: bool) -> str | None:
    amount = partial(show, resource=resource, normalised=normalised)
    formats: dict[str, Any] = {"amount": amount, "margin": amount}
    formats |= {"share": format_share, "span_s": format_duration}
    sentences = []
    for reason in reasons:
        shown = {name: formats[name](reason[name]) for name in formats if reason[name] is not None}
        sentences.append(SENTENCES[reason["code"]].format_map(shown))
    return "; ".join(sentences) or None
