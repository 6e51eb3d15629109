"""The one way in which history is split into what a model may see and what it is scored on."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from slackwater.core.fleet import TOO_NEW_S, Fleet
from slackwater.core.units import HOUR

# Columns of `workloads` that are known only once it has ended.
_KNOWN_AT_END = ("ended", "outcome", "cpu_mean", "cpu_p95", "workload_class", "last_reading")


@dataclass(frozen=True)
class Fold:
    """The workloads alive at an origin: their history, and what they did next."""

    past: Fleet
    future: Fleet

    @property
    def origin(self) -> datetime:
        return self.future.time(0)


def split(fleet: Fleet, origin: int, horizon_steps: int) -> Fold:
    """Cut the fleet before step `origin`."""
    alive = fleet.window(0, origin).alive()
    known = fleet.window(0, origin + horizon_steps)
    known = known if alive.all() else known.take(alive)
    return Fold(known.window(0, origin), known.window(origin, known.steps))


def folds(
    fleet: Fleet, horizon_s: int, count: int = 3, *, stride_s: int | None = None
) -> Iterator[Fold]:
    """Up to `count` rolling folds that start on whole hours, the latest first.

    Origins lie `stride_s` apart, or a horizon if that is not given. Each fold has at least three
    days of past, and the horizon shortens to a third of the history. There is no fold if not
    even an hour fits.
    """
    tick = max(HOUR, fleet.step_s)
    end_s = fleet.end_s // tick * tick
    history_s = end_s - fleet.start_s
    horizon_s = min(horizon_s + tick - 1, history_s // 3, history_s - TOO_NEW_S) // tick * tick
    if horizon_s <= 0:
        return
    stride_s = max((stride_s or horizon_s) // tick, 1) * tick
    origins = range(end_s - horizon_s, fleet.start_s + TOO_NEW_S - 1, -stride_s)
    for origin_s in origins[:count]:
        fold = split(fleet, (origin_s - fleet.start_s) // fleet.step_s, horizon_s // fleet.step_s)
        if len(fold.past):
            yield fold
        del fold  # it is a copy of the readings, and the next is about to be made


def workloads_before(workloads: pl.DataFrame, moment: datetime) -> pl.DataFrame:
    """The `workloads` table as it would have been written just before `moment`."""
    ended = (pl.col("ended") < moment).fill_null(False)
    return workloads.filter(pl.col("submitted") < moment).with_columns(
        *(pl.when(ended).then(name).alias(name) for name in _KNOWN_AT_END if name in workloads),
        started=pl.when(pl.col("started") < moment).then("started"),
        censored_end=~ended,
    )
