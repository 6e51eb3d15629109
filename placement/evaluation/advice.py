"""Which differences between schedules hold from stretch to stretch, and what to advise."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from slackwater.core.backtest.selection import CONFIDENCE, Ratio, paired_ratio
from slackwater.core.tables.evaluations import (
    AS_RECORDED,
    EVALUATION_BASELINES,
    EVALUATION_STRETCHES,
    EVALUATIONS,
    RECORDED,
)
from slackwater.core.units import MINUTE
from slackwater.placement.evaluation.compare import Comparison, competes
from slackwater.placement.evaluation.experiment import Experiment
from slackwater.placement.evaluation.stretches import MIN_STRETCHES, pooled
from slackwater.placement.policies.orders.slurm import Slurm
from slackwater.placement.policies.placements.consolidate import Consolidate
from slackwater.placement.policies.sizings.rigid import Rigid
from slackwater.placement.policies.slurm_conf import SlurmConf

WORTHWHILE = 0.95  # the highest ratio of slowdowns for which a change is worth its trouble
SITE_POLICY = "slurm"
Row = dict[str, Any]


class Schedules:
    """The rows of one load, each with its figures by stretch."""

    def __init__(self, rows: pl.DataFrame, stretches: pl.DataFrame) -> None:
        self.rows = rows.to_dicts()
        self.rivals = [
            row for row, entered in zip(self.rows, competes(rows), strict=True) if entered
        ]
        key = "kind", "policy", "load"
        self._stretches = pooled(stretches, *key, "stretch").partition_by(*key, as_dict=True)

    def _paired(self, row: Row, other: Row, figure: str) -> tuple[np.ndarray, np.ndarray]:
        ours, theirs = (
            self._stretches.get((r["kind"], r["policy"], r["load"]), EVALUATION_STRETCHES.empty())
            for r in (row, other)
        )
        both = ours.join(theirs, on="stretch", maintain_order="left")
        return both[figure].to_numpy(), both[f"{figure}_right"].to_numpy()

    def count(self, row: Row) -> int:
        return len(self._paired(row, row, "slowdown")[0])

    def ratio(self, row: Row, other: Row, confidence: float = CONFIDENCE) -> Ratio:
        ours, theirs = self._paired(row, other, "slowdown")
        if len(ours) < MIN_STRETCHES:
            return Ratio(
                (row["slowdown"] or np.nan) / (other["slowdown"] or np.nan), np.nan, np.nan
            )
        return paired_ratio(ours, theirs, confidence)

    def gap(self, row: Row, other: Row) -> float:
        """The factor by which slowdown and wait typically differ. Under a minute is no wait."""
        logs = []
        for figure, least in (("slowdown", 0), ("wait_s", MINUTE)):
            ours, theirs = self._paired(row, other, figure)
            if not len(ours):
                ours, theirs = np.array([[row[figure]], [other[figure]]], float)
            logs += [np.abs(np.log((ours + least) / (theirs + least))).mean()]
        return float(np.exp(np.mean(logs)))

    def rank(self) -> None:
        """The best shares a rank with all that it does not clearly beat; and so on."""
        left = sorted((r for r in self.rivals if r["slowdown"]), key=lambda row: row["slowdown"])
        rank = 0
        while left:
            rank += 1
            for row in left:
                row["rank"] = rank
            left = [row for row in left[1:] if self.ratio(left[0], row).high < 1]


def judged(
    comparison: Comparison, experiment: Experiment, unchanged: Comparison | None = None
) -> Comparison:
    """With the record as a row, paired ratios, and advice. `unchanged` makes it a what-if."""
    recorded, by_stretch = _record(experiment)
    more = [] if unchanged is None or unchanged is comparison else [unchanged]
    renamed = {"kind": pl.lit("unchanged")}
    rows = pl.concat([comparison.summary, *(c.summary.with_columns(**renamed) for c in more)])
    stretches = pl.concat(
        [comparison.stretches, by_stretch, *(c.stretches.with_columns(**renamed) for c in more)]
    )
    groups = rows.partition_by("kind", "load", as_dict=True)
    loads = {key: Schedules(group, stretches) for key, group in groups.items()}
    present = loads.get(("unchanged", 1)) or loads.get(("replay", 1))
    for schedules in loads.values() if experiment.headline == "slowdown" else ():
        _compare(schedules, experiment, recorded if schedules is present else None)
        if schedules is present:
            _advise(schedules, experiment, recorded)
        elif present and unchanged:
            for row, before in zip(schedules.rows, present.rows, strict=True):
                row |= _columns("unchanged", schedules.ratio(row, before))
    everything = [row for schedules in loads.values() for row in schedules.rows]
    for row in everything if recorded else ():
        if recorded and (row["load"] == 1 or ("replay", 1) not in loads):
            row |= {f"recorded_{name}": recorded[name] for name in RECORDED}
    table = EVALUATIONS.conform(
        pl.DataFrame([*everything, *filter(None, [recorded])], EVALUATIONS.schema)
    )
    return replace(
        comparison,
        summary=table.filter(kind="replay"),
        stretches=stretches,
        baselines=EVALUATION_BASELINES.conform(table.remove(kind="replay")),
    )


def _record(experiment: Experiment) -> tuple[Row | None, pl.DataFrame]:
    if not experiment.recorded:
        return None, EVALUATION_STRETCHES.empty()
    key = {"part": experiment.part, "kind": "recorded", "policy": AS_RECORDED, "load": 1.0}
    named = experiment.recorded_stretches.with_columns(**{k: pl.lit(v) for k, v in key.items()})
    row = key | experiment.recorded | {"family": AS_RECORDED, "ranked_by": experiment.headline}
    return row, EVALUATION_STRETCHES.conform(named)


def _columns(against: str, ratio: Ratio) -> Row:
    return dict(zip((f"vs_{against}{end}" for end in ("", "_low", "_high")), ratio, strict=True))


def _baseline(
    schedules: Schedules, experiment: Experiment, recorded: Row | None
) -> tuple[Row, str]:
    """The replay that stands for today's scheduler, and why."""
    rivals = schedules.rivals or schedules.rows
    for row in schedules.rows if experiment.site is not None else ():
        if row["policy"] == SITE_POLICY:
            return row, "site"
    if not recorded:
        return rivals[0], "first"
    # Today's scheduler has no predictions of ours.
    blind = [row for row in schedules.rows if row["predictions"] == "none"]
    return min(blind or rivals, key=lambda row: row["recorded_gap"]), "closest"


def _compare(schedules: Schedules, experiment: Experiment, recorded: Row | None) -> None:
    """The intervals widen with the number of rivals, since the luckiest would be advised."""
    confidence = 1 - (1 - CONFIDENCE) / max(len(schedules.rivals) - 1, 1)
    for row in schedules.rows:
        row["stretches"] = schedules.count(row)
        if recorded:
            row["recorded_gap"] = schedules.gap(row, recorded)
            row |= _columns("recorded", schedules.ratio(row, recorded, confidence))
    baseline, basis = _baseline(schedules, experiment, recorded)
    for row in schedules.rows:
        row |= {"baseline": baseline["policy"], "baseline_basis": basis}
        row |= _columns("baseline", schedules.ratio(row, baseline, confidence))
    if baseline["stretches"] >= MIN_STRETCHES:
        schedules.rank()


def _advise(schedules: Schedules, experiment: Experiment, recorded: Row | None) -> None:
    """A replay knows of no outages or quotas, so beating the record alone would prove nothing."""
    baseline = next(row for row in schedules.rows if row["policy"] == row["baseline"])
    to_beat = {"baseline": baseline} | ({"recorded": recorded} if recorded else {})
    for row in schedules.rivals:
        row["advised"] = all(
            row[f"vs_{name}_high"] < 1
            and row[f"vs_{name}"] <= WORTHWHILE
            and row["slowdown"] < other["slowdown"]
            and row["wait_s"] <= other["wait_s"]
            for name, other in to_beat.items()
        ) and all(row[harm] <= baseline[harm] + 1e-9 for harm in ("unserved", "unplaced"))
        policy = experiment.policy(row["policy"])
        plain = isinstance(policy.sizing, Rigid) and isinstance(policy.placement, Consolidate)
        if isinstance(policy.order, Slurm) and plain:
            site = None if experiment.site is None else SlurmConf.of(experiment.site)
            row["slurm_conf"] = "\n".join(policy.order.conf.lines(site))
