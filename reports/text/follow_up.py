"""The weekly loop in words: new advice, what the applied advice did, and what is unsafe."""

from collections.abc import Iterator

import polars as pl

from slackwater.core.times import moment
from slackwater.core.units import GIB, counted, format_duration, format_share, listed
from slackwater.predictors.rightsizing.patches import by_owner, changed
from slackwater.reports.text.advice import show

MAX_NAMED = 3
_LABELS = {"cpu": "CPU", "memory": "memory"}


def _some(parts: list[str]) -> str:
    more = len(parts) - MAX_NAMED
    return listed(parts[:MAX_NAMED] + [f"{more:,} more"] * (more > 0))


def on_changes(changes: pl.DataFrame, advice: pl.DataFrame, since_s: int) -> str:
    names = [f"{owner} ({_LABELS[of]})" for owner, of in changes["workload", "resource"].rows()]
    text = f"Since the advice of {moment(since_s):%Y-%m-%d %H:%M} UTC, "
    text += f"there is new advice for {_some(names)}." if names else "there is no new advice."
    if waiting := len(changed(by_owner(advice))) - len(changes):
        text += f" Still to be applied from before: {counted(waiting, 'change')}."
    return text


def on_held_back(advice: pl.DataFrame) -> Iterator[str]:
    if count := by_owner(advice)["reason"].str.starts_with("held back").sum():
        yield f"Held back as not worth a restart: {counted(int(count), 'small change')}."


def on_applied(applied: pl.DataFrame, normalised: bool) -> Iterator[str]:
    if applied.is_empty():
        return
    parts = []
    for resource, saving, hours in (
        applied.group_by("resource").agg(pl.sum("saving", "saved_hours")).sort("resource").rows()
    ):
        so_far = (
            f"{abs(hours):,.0f} core-hours"
            if resource == "cpu"
            else f"{abs(hours) / GIB:,.0f} GiB-hours"
        )
        amount = f"{show(abs(saving), resource, normalised)} of {_LABELS[resource]}"
        parts.append(
            f"{'saves' if saving >= 0 else 'adds'} {amount}"
            + f" ({so_far} so far)" * (not normalised)
        )
    owners = counted(applied["workload"].n_unique(), "workload")
    yield f"The advice applied to {owners} {listed(parts)}."
    harms = list(_harms(applied))
    yield (
        f"Since then: {_some(harms)}."
        if harms
        else "No kill or new throttling has been read since."
    )


def _harms(applied: pl.DataFrame) -> Iterator[str]:
    for row in applied.filter("harmed").iter_rows(named=True):
        if row["kills"]:
            yield f"{row['workload']} was OOM-killed {counted(row['kills'], 'time')}"
        else:
            yield f"{row['workload']} is throttled in {format_share(row['throttled'])} of periods"


def faults(advice: pl.DataFrame, applied: pl.DataFrame) -> list[str]:
    """What fails `--check`."""
    unsafe = advice.drop_nulls("unsafe").select(
        pl.coalesce("owner", "workload"), "resource", "unsafe"
    )
    rows = unsafe.unique(unsafe.columns[:2], keep="first", maintain_order=True).rows()
    found = [f"{owner} ({_LABELS[resource]}): {why}" for owner, resource, why in rows]
    return found + [
        f"{harm} since advice was applied" for harm in _harms(applied.filter(resource="cpu"))
    ]


def on_unsafe(advice: pl.DataFrame) -> Iterator[str]:
    if len(unsafe := by_owner(advice.drop_nulls("unsafe"))):
        names = unsafe["workload"].unique().sort().to_list()
        yield f"Today's requests are unsafe for {_some(names)}; `rightsize --check` says why."
    if len(leaks := by_owner(advice).filter(pl.col("warning").str.contains("a leak"))):
        yield f"Memory grows steadily, and may be leaking, in {_some(leaks['workload'].to_list())}."


def on_idle_gpus(idle: pl.DataFrame) -> Iterator[str]:
    if len(idle):
        rows = idle["workload", "gpus", "idle_s"].rows()
        names = [f"{name} ({gpus:g}, for {format_duration(idle_s)})" for name, gpus, idle_s in rows]
        yield f"Idle GPUs, {idle['gpus'].sum():g} in all: {_some(names)}."
