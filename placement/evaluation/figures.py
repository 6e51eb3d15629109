"""The figures of one replay."""

import numpy as np
import polars as pl

from slackwater.core.backtest.metrics import scheduling
from slackwater.core.units import DAY
from slackwater.placement.cluster.job import GPU
from slackwater.placement.cluster.performance import TARGET_ROUNDING
from slackwater.placement.evaluation.timeline import Grid, Readings, stays, timeline
from slackwater.placement.replay.outcome import Outcome
from slackwater.placement.replay.simulation_input import SimulationInput

Figures = dict[str, float | None]
PEAK_HORIZON_S = DAY


def measure(scenario: SimulationInput, outcome: Outcome) -> tuple[Figures, pl.DataFrame]:
    """The figures that apply, and a timeline of demand, excess, hosts in use and jobs queued."""
    jobs = outcome.jobs
    first_s, last_s = jobs.select(pl.min("submitted_s"), pl.max("ended_s")).row(0)
    grid = Grid.over(scenario, *(scenario.window_s or (first_s, last_s or first_s)))
    placed = stays(scenario, outcome)
    steps = timeline(scenario, placed, grid)
    figures = (
        _of_hosts(scenario, steps, _demand_turned_away(scenario, jobs, grid))
        | _of_gpus(scenario, outcome, grid)
        | _of_jobs(jobs)
        | _of_peaks(scenario, outcome, placed)
    )
    return figures, steps.with_columns(queued=_queued(jobs, steps["time_s"].to_numpy()))


def _of_hosts(scenario: SimulationInput, steps: pl.DataFrame, turned_away: float) -> Figures:
    mean = steps.mean().row(0, named=True)
    served, demand = mean["demand"] - mean["excess"], mean["demand"] + turned_away
    count = len(scenario.hosts)
    return {
        "utilization": served / scenario.hosts.cores,
        "utilization_in_use": served / mean["cores_in_use"] if mean["in_use"] else None,
        "hosts_in_use": mean["in_use"],
        "empty_hosts": max(1 - mean["in_use"] / count, 0),
        "overload": mean["overloaded"] / count,
        "unserved": (mean["excess"] + turned_away) / demand if demand else 0.0,
    }


def _of_gpus(scenario: SimulationInput, outcome: Outcome, grid: Grid) -> Figures:
    if not (gpus := scenario.hosts.capacity[:, GPU].sum()):
        return {}
    start, end = (grid.position(moment).clip(0, grid.steps) for moment in ("start_s", "end_s"))
    held = outcome.jobs["gpu"].gather(outcome.spans["job"])
    steps = outcome.spans.select(((end - start) * held).sum()).item()
    return {"gpu_utilization": steps / grid.steps / gpus}


def _demand_turned_away(scenario: SimulationInput, jobs: pl.DataFrame, grid: Grid) -> float:
    """Mean cores used by the services for which no host had the memory, GPUs or a slot."""
    lost = jobs.with_row_index("job").filter("service", pl.col("started_s").is_null())
    if lost.is_empty():
        return 0.0
    end_s = pl.col("submitted_s") + pl.col("run_s")
    spans = lost.select("job", host=0, start_s="submitted_s", end_s=end_s)
    as_if_placed = stays(scenario, Outcome(jobs, spans, {}))
    return timeline(scenario, as_if_placed, grid)["demand"].to_numpy().mean()


def scored(jobs: pl.DataFrame) -> pl.DataFrame:
    """The jobs of an outcome that count, with their waits and turnarounds."""
    return jobs.filter("scored", ~pl.col("service")).select(
        "run_s",
        "target",
        "stretch",
        "allowed",
        wait_s=pl.col("started_s") - pl.col("submitted_s"),
        turnaround_s=pl.col("ended_s") - pl.col("submitted_s"),
    )


def _of_jobs(jobs: pl.DataFrame) -> Figures:
    unfinished = jobs["ended_s"].is_null()
    figures: Figures = {
        "placement_failures": float((unfinished | jobs["forced"]).sum()),
        "unplaced": float(unfinished.sum()),
    }
    figures |= {name: float(jobs[name].sum()) for name in ("resizes", "moves")}
    queued = scored(jobs)
    if len(aimed := queued.drop_nulls("target")):
        in_time = aimed["turnaround_s"] <= aimed["run_s"] * TARGET_ROUNDING
        figures["targets_met"] = float(in_time.sum()) / len(aimed)
    return figures | waiting_figures(queued.drop_nulls("turnaround_s"))


def waiting_figures(jobs: pl.DataFrame) -> Figures:
    """From each job's `wait_s`, `turnaround_s` and `run_s`."""
    if jobs.is_empty():
        return {}
    wait_s, turnaround_s, run_s = jobs.select("wait_s", "turnaround_s", "run_s").to_numpy().T
    return {
        "wait_s": wait_s.mean(),
        "wait_p95_s": np.quantile(wait_s, 0.95),
        "wait_max_s": wait_s.max(),
        "turnaround_s": turnaround_s.mean(),
        "turnaround_p50_s": np.median(turnaround_s),
        "slowdown": scheduling.bounded_slowdown(turnaround_s, run_s).mean(),
    }


def _of_peaks(scenario: SimulationInput, outcome: Outcome, placed: pl.DataFrame) -> Figures:
    """Predicted peaks against the next day's real peak of the workloads that were then present."""
    if not outcome.predicted_peaks:
        return {}
    cases, count, readings = [], len(scenario.hosts), Readings(scenario, placed)
    host, start_s, end_s, flat, cpu = (
        placed[name].to_numpy() for name in ("host", "start_s", "end_s", "flat", "cpu")
    )
    for time_s, predicted in outcome.predicted_peaks.items():
        present = (start_s <= time_s) & (end_s > time_s)
        load = readings.load(Grid.over(scenario, time_s, time_s + PEAK_HORIZON_S), time_s)
        peak = load.max(axis=1) + np.bincount(host, flat * present, count)
        limits = np.bincount(host, cpu * present, count)
        cases.append(np.stack([predicted, peak, limits])[:, limits > 0])
    predicted, peak, limits = np.hstack(cases)
    if not len(limits):
        return {}
    return {
        "violation_rate": scheduling.violation_rate(predicted, peak),
        "violation_severity": scheduling.violation_severity(predicted, peak),
        "savings": scheduling.savings(predicted, limits),
    }


def _queued(jobs: pl.DataFrame, times_s: np.ndarray) -> np.ndarray:
    queueing = jobs.filter(~pl.col("service"))
    arrived, started = (
        np.searchsorted(np.sort(queueing[column].to_numpy()), times_s, side="right")
        for column in ("submitted_s", "started_s")
    )
    return arrived - started
