"""Splits of history into what a model may see and what it is scored on."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Protocol, Self, TypeVar

import numpy as np
import polars as pl

from slackwater.core.fleet import TOO_NEW_S, Fleet
from slackwater.core.silence import Silence
from slackwater.core.units import HOUR

# Columns of `workloads` that are known only once it has ended.
_KNOWN_AT_END = ("ended", "outcome", "cpu_mean", "cpu_p95", "workload_class", "last_reading")


@dataclass(frozen=True)
class Fold:
    """`fleet` is all that happened until the fold's end, and `cut` is the step of its origin.

    `past` and `future` hold the workloads that were known at the origin, in one order.
    """

    fleet: Fleet
    cut: int

    @property
    def origin(self) -> datetime:
        return self.fleet.time(self.cut)

    @cached_property
    def silence(self) -> Silence:
        """The state of each workload in `fleet`, as it was judged at the origin."""
        return Silence.of(self.fleet.window(0, self.cut))

    @property
    def known(self) -> np.ndarray:
        return self.silence.known

    @cached_property
    def past(self) -> Fleet:
        return self.fleet.take(self.known).window(0, self.cut)

    @cached_property
    def future(self) -> Fleet:
        return self.fleet.take(self.known).window(self.cut, self.fleet.steps)


def split(fleet: Fleet, origin: int, horizon_steps: int) -> Fold:
    """Cut the fleet before step `origin`."""
    return Fold(fleet.window(0, origin + horizon_steps), origin)


def folds(
    fleet: Fleet,
    horizon_s: int,
    count: int = 3,
    *,
    stride_s: int | None = None,
    period_s: int = HOUR,
) -> Iterator[Fold]:
    """Up to `count` rolling-origin folds that start on whole hours, the latest first.

    Origins lie `stride_s` apart, or a horizon if that is not given. Each fold has at least three
    days of past, and the horizon shortens to a third of the history. It is whole periods of
    `period_s`, and there is no fold if not even one fits.
    """
    tick = max(HOUR, fleet.step_s)
    end_s = fleet.end_s // tick * tick
    history_s = end_s - fleet.start_s
    unit = max(tick, period_s)
    horizon_s = min(horizon_s + unit - 1, history_s // 3, history_s - TOO_NEW_S) // unit * unit
    if horizon_s <= 0:
        return
    stride_s = max((stride_s or horizon_s) // tick, 1) * tick
    origins = range(end_s - horizon_s, fleet.start_s + TOO_NEW_S - 1, -stride_s)
    for origin_s in origins[:count]:
        yield split(fleet, (origin_s - fleet.start_s) // fleet.step_s, horizon_s // fleet.step_s)


def holdout_origin(fleet: Fleet, longest_s: int, train_share: float | None = None) -> int:
    """The step at which a single test period starts, which then lasts to the fleet's end.

    Without a `train_share` it takes up to `longest_s` or a third of the history, and leaves three
    days of past where there are that many.
    """
    span_s = fleet.steps * fleet.step_s
    test_s = min(longest_s, span_s / 3)
    if span_s >= TOO_NEW_S + HOUR:
        test_s = min(test_s, span_s - TOO_NEW_S)
    train_s = span_s - test_s if train_share is None else train_share * span_s
    return min(int(train_s // fleet.step_s), fleet.steps - 1)


def arrival_origin_s(submitted_s: np.ndarray, train_share: float) -> float:
    """The submission time of the first job after the earliest `train_share` of them."""
    return float(np.sort(submitted_s)[int(train_share * len(submitted_s))])


class Submissions(Protocol):
    """Cases that have a time of submission, and whose outcomes become known later."""

    @property
    def submitted(self) -> np.ndarray: ...

    def since(self, moment: float) -> Self: ...

    def before(self, moment: float) -> Self:
        """Those submitted before the moment, with the outcomes that were not yet known censored."""


A = TypeVar("A", bound=Submissions)


def train_calibration_test(cases: A, train_share: float, test_from: float) -> tuple[A, A, A]:
    """Three periods, cut at shares of the cases. Each knows nothing of those after it."""
    first, second = np.quantile(cases.submitted, [train_share, test_from], method="lower")
    return cases.before(first), cases.since(first).before(second), cases.since(second)


def workloads_before(workloads: pl.DataFrame, moment: datetime) -> pl.DataFrame:
    """The `workloads` table as it would have been written just before `moment`."""
    ended = (pl.col("ended") < moment).fill_null(False)
    return workloads.filter(pl.col("submitted") < moment).with_columns(
        *(pl.when(ended).then(name).alias(name) for name in _KNOWN_AT_END if name in workloads),
        started=pl.when(pl.col("started") < moment).then("started"),
        censored_end=~ended,
    )
