"""The record of a replay, from which every metric is computed."""

from array import array
from dataclasses import dataclass

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Outcome:
    """`jobs` is the scenario's, with `started_s` and `ended_s` (null if it never did), `forced`,
    and its counts of `resizes` and `moves`.

    `spans` has a row for each stay of a component on a host: job, host, start_s, end_s.
    `predicted_peaks` holds, for some moments, the cores that the policy expected each host to need.
    """

    jobs: pl.DataFrame
    spans: pl.DataFrame
    predicted_peaks: dict[float, np.ndarray]


class Log:
    """Flat arrays, because a long replay makes millions of entries."""

    def __init__(self, count: int) -> None:
        self.started_s = array("d", [np.nan]) * count
        self.ended_s = array("d", [np.nan]) * count
        self.forced = np.zeros(count, bool)
        self.resizes, self.moves = np.zeros((2, count), np.int32)
        self.spans = array("d")
        self.predicted_peaks: dict[float, np.ndarray] = {}

    def outcome(self, jobs: pl.DataFrame) -> Outcome:
        spans = pl.DataFrame(
            np.array(self.spans).reshape(-1, 4), ["job", "host", "start_s", "end_s"], orient="row"
        )
        jobs = jobs.with_columns(
            started_s=pl.Series(np.array(self.started_s), nan_to_null=True),
            ended_s=pl.Series(np.array(self.ended_s), nan_to_null=True),
            forced=self.forced,
            resizes=self.resizes,
            moves=self.moves,
        )
        spans = spans.cast({"job": pl.Int64, "host": pl.Int64})
        return Outcome(jobs, spans, self.predicted_peaks)
