"""Real CPU readings, of which a policy is shown only the part that has happened."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.placement.cluster.job import Job


class Readings:
    """The readings behind a scenario's jobs. `rows` is -1 for a job that has none.

    A job with `recorded_s`, the moment at which it started in the trace, takes its readings
    along when it starts at another moment. Others' readings stay on the clock.
    """

    def __init__(self, fleet: Fleet, jobs: pl.DataFrame) -> None:
        self.cpu = np.ascontiguousarray(fleet["cpu"])
        self.start_s, self.step_s = fleet.start_s, fleet.step_s
        row_of = {name: row for row, name in enumerate(fleet.names)}
        self.rows = np.array([row_of.get(name, -1) for name in jobs["workload"]], int)
        self._recorded_s = jobs["recorded_s"].to_numpy()

    def lag_steps(self, jobs: np.ndarray, started_s: np.ndarray) -> np.ndarray:
        """How much later than in the trace each job's readings are replayed."""
        lag_s = np.nan_to_num(started_s - self._recorded_s[jobs])
        return np.ceil(lag_s / self.step_s).astype(int)

    def recent(self, jobs: Sequence[Job], now_s: float, until_s: float, steps: int) -> np.ndarray:
        """Jobs x the last whole steps before `until_s`, with NaN where there is no reading."""
        index = np.array([job.index for job in jobs], int)
        started_s = np.array([now_s if job.waiting else job.started_s for job in jobs], float)
        stop = int((until_s - self.start_s) // self.step_s) - self.lag_steps(index, started_s)
        columns, rows = stop[:, None] + np.arange(-steps, 0), self.rows[index, None]
        known = (rows >= 0) & (columns >= 0) & (columns < self.cpu.shape[1])
        return np.where(known, self.cpu[rows, columns * known], np.nan)
