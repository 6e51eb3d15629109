"""Replay each policy several times, and say which differences are real."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product

import numpy as np
import polars as pl

from slackwater.core.backtest.metrics.scheduling import mean_interval, ranks
from slackwater.core.parallel import parallel_map
from slackwater.core.progress import track
from slackwater.core.tables.evaluations import (
    EVALUATION_BASELINES,
    EVALUATION_SEEDS,
    EVALUATION_STRETCHES,
    EVALUATION_TIMELINES,
    EVALUATIONS,
    FIGURES,
    HIGHER_IS_BETTER,
    WITH_INTERVALS,
)
from slackwater.placement.evaluation.experiment import Experiment
from slackwater.placement.evaluation.figures import measure, scored
from slackwater.placement.evaluation.notes import Note, note
from slackwater.placement.evaluation.stretches import by_stretch
from slackwater.placement.policies.policy import Policy
from slackwater.placement.replay.engine import replay
from slackwater.placement.replay.simulation_input import SimulationInput

TIMELINE_POINTS = 200
_KEY = ["part", "policy", "family", "predictions", "load"]


@dataclass(frozen=True)
class Comparison:
    """The table `evaluations`, and those named `evaluation_` and the other fields."""

    summary: pl.DataFrame
    seeds: pl.DataFrame
    timelines: pl.DataFrame
    stretches: pl.DataFrame
    baselines: pl.DataFrame = field(default_factory=EVALUATION_BASELINES.empty)


def with_bounds(policies: Sequence[str]) -> list[str]:
    """Each policy that uses predictions, between itself with none and with perfect ones."""
    names = []
    for name in policies:
        policy = Policy.parse(name)
        bounded = policy.uses and policy.prediction_source == "ours" and "@" not in name
        names += [f"{name}@none", name, f"{name}@perfect"] if bounded else [name]
    return list(dict.fromkeys(names))


def compare(
    experiment: Experiment, policies: Sequence[str], seeds: int = 5, loads: Sequence[float] = (1.0,)
) -> Comparison:
    """Within a seed and a load, every policy meets the same arrivals."""
    rows, timelines, stretches = [], [], []
    pieces = list(product(dict.fromkeys(map(float, loads)), range(seeds)))
    work = partial(_replays, experiment, list(dict.fromkeys(policies)))
    for more_rows, more_timelines, more_stretches, notes in parallel_map(
        work, pieces, f"Replaying {experiment.part}"
    ):
        rows += more_rows
        timelines += more_timelines
        stretches += more_stretches
        # A Dask worker has its own copy.
        experiment.notes = list(dict.fromkeys(experiment.notes + notes))
    by_seed = pl.DataFrame(rows, infer_schema_length=None)
    means = pl.concat(stretches).group_by(
        "part", "policy", "load", "stretch", "queue", maintain_order=True
    )
    return Comparison(
        _summary(by_seed, experiment),
        EVALUATION_SEEDS.conform(by_seed.drop("family", "predictions", "hosts", "cores")),
        EVALUATION_TIMELINES.conform(pl.concat(timelines)),
        EVALUATION_STRETCHES.conform(means.mean().with_columns(kind=pl.lit("replay"))),
    )


def _replays(
    experiment: Experiment, policies: list[str], piece: tuple[float, int]
) -> tuple[list[dict], list[pl.DataFrame], list[pl.DataFrame], list[Note]]:
    load, seed = piece
    scenario, rows, timelines, stretches = experiment.scenario(seed, load), [], [], []
    size: dict = {"hosts": len(scenario.hosts), "cores": scenario.hosts.cores}
    for name in track(policies, "Policies"):
        policy = experiment.policy(name)
        predictions = experiment.predictions(scenario, policy.uses, policy.prediction_source)
        outcome = replay(scenario, policy, predictions, seed)
        figures, steps = measure(scenario, outcome)
        sight = policy.prediction_source if policy.uses else "none"
        key = dict(
            zip(_KEY, (experiment.part, name, name.partition("@")[0], sight, load), strict=True)
        )
        rows.append(key | {"seed": seed} | size | figures)
        shown = {column: pl.lit(key[column]) for column in ("part", "policy", "load")}
        stretches.append(by_stretch(scored(outcome.jobs)).with_columns(**shown))
        if seed == 0:
            timelines.append(_thinned(steps, scenario).with_columns(**shown))
    if any(row["resizes"] or row["moves"] for row in rows):
        experiment.notes.append(note("costs", **scenario.costs._asdict()))
    return rows, timelines, stretches, experiment.notes


def _thinned(steps: pl.DataFrame, scenario: SimulationInput) -> pl.DataFrame:
    point = pl.int_range(pl.len()) // -(-len(steps) // TIMELINE_POINTS)
    return (
        steps.with_columns(elapsed_s=pl.col("time_s") - pl.min("time_s"))
        .group_by(point.alias("point"), maintain_order=True)
        .agg(
            pl.first("elapsed_s"),
            pl.mean("queued"),
            utilization=(pl.col("demand") - pl.col("excess")).mean() / scenario.hosts.cores,
            hosts_in_use=pl.mean("in_use"),
            overload=pl.mean("overloaded") / len(scenario.hosts),
        )
        .drop("point")
    )


def _headline(by_seed: pl.DataFrame, experiment: Experiment) -> str:
    """Where no policy does any harm, they differ only in how many hosts they keep busy."""
    harms = [name for name in ("unserved", "wait_s", "unplaced") if name in by_seed]
    harmless = not any(by_seed[name].max() for name in harms)
    return "hosts_in_use" if harmless and "targets_met" not in by_seed else experiment.headline


def _summary(by_seed: pl.DataFrame, experiment: Experiment) -> pl.DataFrame:
    rows, headline = [], _headline(by_seed, experiment)
    for key, replays in by_seed.group_by(_KEY, maintain_order=True):
        row: dict = dict(zip(_KEY, key, strict=True)) | {"seeds": len(replays)}
        for figure in (figure for figure in FIGURES if figure.name in replays):
            name = figure.name
            mean, low, high = mean_interval(replays[name].cast(pl.Float64).drop_nulls().to_numpy())
            row[name], high = mean, min(high, 1) if figure.unit == "share" else high
            if name in WITH_INTERVALS:
                row |= {f"{name}_low": low, f"{name}_high": high}
        row |= {name: replays[name][0] for name in ("hosts", "cores")}
        rows.append(row | {"ranked_by": headline, "kind": "replay"})
    summary = EVALUATIONS.conform(pl.DataFrame(rows, infer_schema_length=None))
    loads = summary.partition_by("load", maintain_order=True)
    return pl.concat(_ranked(part, headline) for part in loads)


def competes(summary: pl.DataFrame) -> pl.Series:
    """Only real policies compete: not those that see the future, or are shown without ours."""
    stripped = (pl.col("policy") != pl.col("family")) & pl.col("family").is_in(
        summary["policy"].to_list()
    )
    return summary.select((pl.col("predictions") != "perfect") & ~stripped).to_series()


def _ranked(summary: pl.DataFrame, figure: str) -> pl.DataFrame:
    low, high = (summary[f"{figure}_{end}"].to_numpy() for end in ("low", "high"))
    if figure in HIGHER_IS_BETTER:
        low, high = -high, -low
    entered = competes(summary).to_numpy() & ~np.isnan(low)
    rank = np.full(len(summary), np.nan)
    rank[entered] = ranks(low[entered], high[entered])
    return summary.with_columns(rank=pl.Series(rank, nan_to_null=True).cast(pl.Int64))
