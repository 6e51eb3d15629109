"""From one advice to the next: what has changed, and what came of the advice that was applied."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.schema import TIME
from slackwater.core.times import moment
from slackwater.core.units import HOUR, WEEK
from slackwater.predictors.demand.sizing import percentile
from slackwater.predictors.rightsizing.parameters import PARAMS
from slackwater.predictors.rightsizing.patches import by_owner, changed

_KEY = ["workload", "resource"]
APPLIED = pl.Schema(
    dict.fromkeys(_KEY, pl.String())
    | {"applied": TIME}
    | dict.fromkeys(("before", "request", "saving", "saved_hours"), pl.Float64())
    | {"kills": pl.Int64(), "throttled_before": pl.Float64(), "throttled": pl.Float64()}
    | {"harmed": pl.Boolean()}
)
_SAME = 0.03  # a request may be rounded as it is applied


def changes_since(earlier: pl.DataFrame, advice: pl.DataFrame, min_change: float) -> pl.DataFrame:
    """The owners' advice that asks for a change which the earlier advice did not ask for."""
    before = by_owner(earlier).select(*_KEY, earlier="request", earlier_limit="limit")
    rows = changed(by_owner(advice)).join(before, _KEY, "left", maintain_order="left")
    same = _near("request", "earlier", min_change) & _near("limit", "earlier_limit", min_change)
    return rows.filter(~same).select(*_KEY, "current", "earlier", "request", "limit", "reason")


def _near(one: str, other: str, share: float) -> pl.Expr:
    close = (pl.col(one) - pl.col(other)).abs() <= share * pl.col(other)
    return close.fill_null(pl.col(one).eq_missing(pl.col(other)))


def applied(
    journal: Mapping[int, pl.DataFrame],
    advice: pl.DataFrame,
    readings: Callable[[list[str]], Fleet],
) -> pl.DataFrame:
    """A row for each owner and resource whose request today came from advice in the journal.

    `saving` is over today's replicas, and `saved_hours` is in core-hours or byte-hours. Where
    several pieces of advice were applied in turn, both count from before the first.
    """
    rows = by_owner(advice).select(*_KEY, "replicas", request="current", before="current")
    rows = rows.with_columns(advised_s=pl.lit(None, pl.Int64), last_s=pl.lit(None, pl.Int64))
    for time_s in sorted(journal, reverse=True):
        then = by_owner(journal[time_s]).filter(pl.col("action") != "keep")
        rows = rows.join(then.select(*_KEY, was="current", advised="request"), _KEY, "left")
        followed = _near("before", "advised", _SAME) & ~_near("before", "was", _SAME)
        followed &= pl.col("advised").is_not_null()
        rows = rows.with_columns(
            before=pl.when(followed).then("was").otherwise("before"),
            advised_s=pl.when(followed).then(time_s).otherwise("advised_s"),
            last_s=pl.coalesce("last_s", pl.when(followed).then(time_s)),
        ).drop("was", "advised")
    if (rows := rows.drop_nulls("advised_s")).is_empty():
        return APPLIED.to_frame()
    fleet = readings(rows["workload"].unique().to_list())
    owners = fleet.attributes.select(workload=pl.coalesce("owner", "workload")).with_row_index()
    rows = rows.join(owners.group_by("workload").agg("index"), "workload").sort(_KEY)
    found = (
        _outcome(fleet.take(np.array(row["index"])), row) for row in rows.iter_rows(named=True)
    )
    return pl.DataFrame(list(found), APPLIED, strict=False).fill_nan(None)


def _outcome(fleet: Fleet, row: Mapping[str, Any]) -> dict[str, Any]:
    """Kills and throttling count from the step at which today's request was first seen."""
    resource, before = row["resource"], row["before"] or 0.0
    requests, steps = fleet.by_step(f"{resource}_request"), np.arange(fleet.steps)
    times_s = fleet.start_s + steps * fleet.step_s
    in_force = np.isclose(requests, row["request"], rtol=1e-5, atol=0) & (times_s >= row["last_s"])
    since = int(in_force.any(axis=0).argmax())
    segments = fleet.segments
    there = segments.summed(np.ones(len(segments)), segments.row, requests.shape)
    freed = np.nan_to_num(before - requests) * there
    kills = in_force & (fleet["oom"] > 0) if "oom" in fleet and resource == "memory" else 0
    earlier = later = np.nan
    if "throttled" in fleet and resource == "cpu":
        week = slice(max(since - WEEK // fleet.step_s, 0), since)
        parts = fleet["throttled"][:, week], np.where(in_force, fleet["throttled"], np.nan)
        earlier, later = (float(percentile(part.reshape(1, -1))[0]) for part in parts)
    slowed = later >= PARAMS.throttled and not later <= earlier + PARAMS.throttled / 2
    return {name: row[name] for name in (*_KEY, "before", "request")} | {
        "applied": moment(times_s[since]),
        "saving": (before - row["request"]) * row["replicas"],
        "saved_hours": freed[:, times_s >= row["advised_s"]].sum() * fleet.step_s / HOUR,
        "kills": np.count_nonzero(kills),
        "throttled_before": earlier,
        "throttled": later,
        "harmed": bool(np.any(kills) or slowed),
    }
