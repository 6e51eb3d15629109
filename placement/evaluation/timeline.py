"""What the hosts carried, step by step, rebuilt from a replay's record."""

import math
from dataclasses import dataclass

import numba
import numpy as np
import polars as pl

from slackwater.placement.cluster.job import CPU
from slackwater.placement.replay.outcome import Outcome
from slackwater.placement.replay.simulation_input import SimulationInput

STEPS_WITHOUT_READINGS = 200
# Sums over the hosts, each a mean over its step: three in cores, then two counts of hosts.
SERIES = ("demand", "excess", "cores_in_use", "overloaded", "in_use")


@numba.njit(cache=True)
def _add_readings(load: np.ndarray, cpu: np.ndarray, stays: np.ndarray, share: np.ndarray) -> None:
    for stay in range(len(stays)):
        host, row, first, stop, offset = stays[stay]
        for step in range(max(first, 0, -offset), min(stop, load.shape[1], cpu.shape[1] - offset)):
            reading = cpu[row, step + offset]
            if reading > 0:  # not NaN
                load[host, step] += reading * share[stay]


@numba.njit(cache=True)
def _sweep(load: np.ndarray, cores: np.ndarray, events: np.ndarray) -> np.ndarray:
    """Integrate exactly. Events are (host, time in steps, cores added, components added)."""
    totals = np.zeros((load.shape[1], 5))
    event = 0
    for host in range(len(load)):
        flat = present = now = 0.0
        for step in range(load.shape[1]):
            while now < step + 1:
                due = event < len(events) and events[event, 0] == host
                due = due and events[event, 1] <= step + 1
                until = events[event, 1] if due else step + 1.0
                if present:
                    span, demand = until - now, load[host, step] + flat
                    totals[step, 0] += span * demand
                    totals[step, 2] += span * cores[host]
                    totals[step, 4] += span
                    if demand > cores[host] * (1 + 1e-6):
                        totals[step, 1] += span * (demand - cores[host])
                        totals[step, 3] += span
                if due:
                    flat += events[event, 2]
                    present += events[event, 3]
                    event += 1
                now = until
        while event < len(events) and events[event, 0] == host:
            event += 1
    return totals


@dataclass(frozen=True)
class Grid:
    start_s: float
    step_s: float
    steps: int

    @classmethod
    def over(cls, scenario: SimulationInput, start_s: float, end_s: float) -> "Grid":
        if scenario.fleet:
            step_s = scenario.fleet.step_s
            start_s = start_s // step_s * step_s
            return cls(start_s, step_s, max(math.ceil((end_s - start_s) / step_s), 1))
        steps = STEPS_WITHOUT_READINGS
        return cls(start_s, max(end_s - start_s, 1e-3) / steps, steps)

    def position(self, column: str) -> pl.Expr:
        return (pl.col(column) - self.start_s) / self.step_s


def stays(scenario: SimulationInput, outcome: Outcome) -> pl.DataFrame:
    """The spans, each with its `cpu` request and its `flat` use or its `row` of readings."""
    jobs = outcome.jobs.select(
        "cpu", "started_s", flat="cpu_use", share=1 / (pl.col("core") + pl.col("elastic"))
    ).with_columns(row=-1, lag=0)
    if usage := scenario.usage:
        lag = usage.lag_steps(np.arange(len(jobs)), jobs["started_s"].to_numpy())
        jobs = jobs.with_columns(row=usage.rows, lag=lag, flat=pl.col("flat") * (usage.rows < 0))
    return outcome.spans.hstack(jobs[outcome.spans["job"]])


class Readings:
    """The stays of the workloads that have readings, as arrays."""

    def __init__(self, scenario: SimulationInput, stays: pl.DataFrame) -> None:
        self._usage, self._count = scenario.usage, len(scenario.hosts)
        columns = ("host", "row", "lag", "start_s", "end_s", "share")
        self._stays = stays.filter(pl.col("row") >= 0).select(columns).to_numpy().T

    def load(self, grid: Grid, present_at_s: float | None = None) -> np.ndarray:
        """Hosts x steps: the summed readings of all of them, or of those present at one moment."""
        load = np.zeros((self._count, grid.steps), np.float32)
        if (usage := self._usage) is None:
            return load
        host, row, lag, start_s, end_s, share = self._stays
        first, stop = np.ceil((np.array([start_s, end_s]) - grid.start_s) / grid.step_s)
        if present_at_s is not None:
            stop = np.where(start_s <= present_at_s, stop, first)
        offset = (grid.start_s - usage.start_s) // usage.step_s - lag
        table = np.column_stack([host, row, first, stop, offset]).astype(np.int64)
        _add_readings(load, usage.cpu, table, share.copy())
        return load


def timeline(scenario: SimulationInput, stays: pl.DataFrame, grid: Grid) -> pl.DataFrame:
    """`SERIES` for each step of the grid."""
    events = pl.concat(
        stays.select(
            "host",
            time=grid.position(moment).clip(0, grid.steps),
            cores=sign * pl.col("flat"),
            components=sign,
        )
        for moment, sign in (("start_s", 1.0), ("end_s", -1.0))
    )
    totals = _sweep(
        Readings(scenario, stays).load(grid),
        scenario.hosts.capacity[:, CPU].copy(),
        events.sort("host", "time").cast(pl.Float64).to_numpy(order="c", writable=True),
    )
    time_s = grid.start_s + grid.step_s * np.arange(grid.steps)
    return pl.DataFrame(totals, SERIES, orient="row").with_columns(time_s=time_s)
