"""Whether to change a scheduler, or what a what-if would bring, in words."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

import polars as pl

from slackwater.core.units import counted, format_duration, format_share
from slackwater.placement.evaluation.stretches import MIN_STRETCHES
from slackwater.placement.policies.slurm_conf import SlurmConf
from slackwater.reports.text.policies import MOST_NAMED, Ranking, at_load, describe, runnable
from slackwater.reports.text.policy_table import SHOWN, ratio

Row = dict[str, Any]
FAR = 2  # a replay that misses the record by this factor does not describe the cluster
LESS_WORK = 0.97  # of the baseline's utilization, under which the loss is pointed out
# The options that bring Slurm nearest to policies that are not its own.
NEAREST = {
    "fifo": "SchedulerType=sched/builtin,PriorityType=priority/basic",
    "easy": "PriorityType=priority/basic",
    "fair-share": "PriorityWeightFairshare=10000,PriorityWeightAge=10000",
}
_STANDS_FOR = {
    "site": "which follows your slurm.conf",
    "closest": "the policy closest to the record",
    "first": "the first policy",
}


def _waits(row: Row) -> str:
    return format_duration(row["wait_s"])


class Verdict:
    """One part's rows, its baselines among them. Where no job queues, the ranking speaks."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows, replays = rows, rows.filter(kind="replay")
        self.recorded = next(iter(rows.filter(kind="recorded").to_dicts()), None)
        self.ranking = Ranking.of(replays)
        unchanged = rows.filter(kind="unchanged")
        # The replays of the cluster as it is, and those of a what-if.
        self._present = unchanged if len(unchanged) else replays.filter(load=1)
        self._changed = replays if len(unchanged) else replays.drop_nulls("vs_unchanged")
        self.is_of_jobs = bool(replays["vs_baseline"].count())
        judged = self._present if len(self._present) else self.ranking.rows
        self._baseline = next(iter(judged.filter(policy=pl.col("baseline")).to_dicts()), {})
        self._rivals = runnable(judged).drop_nulls("slowdown").sort("slowdown").to_dicts()
        self._advised = [row for row in self._rivals if row["advised"]]
        self._too_few = (self._baseline.get("stretches") or 0) < MIN_STRETCHES

    def finding(self) -> str:
        if len(self._changed):
            return " ".join(self._what_ifs())
        if not (self.is_of_jobs and self._rivals):
            return self.ranking.finding()
        best = (self._advised or self._rivals)[0]
        opening = f"In a replay of the jobs{at_load(self.ranking.rows)}"
        if len(self._rivals) == 1 and not self._advised:
            return f"{opening} under {best['policy']}, they waited {self._against(best)}."
        lowest = f"{best['policy']} had the lowest slowdown; jobs waited {self._against(best)}"
        if self._too_few:
            return f"{opening}, {lowest}. Too few replays to tell whether that would last."
        if not len(self._present):
            return f"{opening}, {lowest}. The cluster is not that busy, so no change is advised."
        if not self._advised:
            return f"{opening}, no policy clearly beat {self._to_beat()}, so no change is advised."
        return (
            f"{opening}, {best['policy']} beat {self._to_beat()}. Its slowdown was "
            f"{ratio(best, 'baseline')} of {self._baseline['policy']}'s, and jobs waited "
            f"{self._against(best)}."
        )

    def _to_beat(self) -> str:
        baseline = f"{self._baseline['policy']}, {_STANDS_FOR[self._baseline['baseline_basis']]}"
        return f"both the record and {baseline}" if self.recorded else baseline

    def _against(self, row: Row) -> str:
        others = [f"{_waits(self._baseline)} under {self._baseline['policy']}"]
        others *= row["policy"] != self._baseline["policy"]
        if self.recorded and row["load"] == 1:
            others.append(f"{_waits(self.recorded)} as recorded")
        return f"{_waits(row)} on average" + f", against {' and '.join(others)}" * bool(others)

    def _what_ifs(self) -> Iterator[str]:
        before = self._baseline or self._present.row(0, named=True)
        figure = "wait_s" if self.is_of_jobs else before["ranked_by"]
        name, show = ("the mean wait", format_duration) if self.is_of_jobs else SHOWN[figure]
        for row in self._changed.filter(policy=before["policy"]).drop_nulls(figure).to_dicts():
            changes = [f"at {row['load']:g} times the load"] * (row["load"] != 1)
            if row["hosts"] != before["hosts"]:
                changes.append(f"on {counted(row['hosts'])} in place of {before['hosts']:,}")
            elif row["cores"] != before["cores"]:
                changes.append(f"on {row['cores']:,.6g} cores in place of {before['cores']:,.6g}")
            yield (
                f"In a replay {' and '.join(changes) or 'on the hosts given'} under "
                f"{row['policy']}, {name} was {show(row[figure])}, against "
                f"{show(before[figure])} in the same replay without the change."
            )
            if row["vs_unchanged_low"] is not None:
                clear = not row["vs_unchanged_low"] <= 1 <= row["vs_unchanged_high"]
                doubt = "" if clear else ", which is no clear difference"
                yield f"Slowdown was {ratio(row, 'unchanged')} times as high{doubt}."
            elif self.is_of_jobs:
                yield "Too few replays to tell whether that would last."

    def nearness(self) -> str:
        """How well the replay that stands for today's scheduler matches the record."""
        row = self._baseline
        if not self.recorded or row.get("recorded_gap") is None:
            return ""
        name = f"{row['policy']}, {_STANDS_FOR[row['baseline_basis']]},"
        text = (
            f"Under {name} jobs wait {_waits(row)} on average, against {_waits(self.recorded)} as "
            f"recorded, and a typical stretch is off by a factor of {row['recorded_gap']:.1f}."
        )
        return text + (
            " That is far: the cluster has rules, quotas or outages that the replay lacks, so "
            "do not take a replayed wait for a forecast."
        ) * (row["recorded_gap"] >= FAR)

    def _for_slurm(self) -> Row | None:
        """The best advice that Slurm can follow: as it was replayed, or else nearly."""
        exact = [row for row in self._advised if row["slurm_conf"]]
        return next(iter(exact or [r for r in self._advised if r["policy"] in NEAREST]), None)

    def slurm_conf(self) -> str:
        if not (row := self._for_slurm()):
            return ""
        lines = (row["slurm_conf"] or "").splitlines()
        heading = f"# slurm.conf for {row['policy']}"
        if not lines:
            options = NEAREST[row["policy"]]
            lines = SlurmConf.of(dict(pair.split("=") for pair in options.split(","))).lines()
            heading += f", or nearly; check it with --policy slurm:{options}"
        if re.search("PriorityWeight(Age|Fairshare)=[1-9]", "".join(lines)):
            lines.append(
                "# Age and fair share need AccountingStorageType=accounting_storage/slurmdbd"
            )
        return "\n".join([heading, *lines])

    def actions(self) -> Iterator[str]:
        if not self.is_of_jobs or len(self._rivals) < 2:
            yield from self.ranking.actions() if not len(self._changed) else ()
        elif self._too_few:
            names = dict.fromkeys(r["policy"] for r in (self._baseline, *self._rivals[:MOST_NAMED]))
            options = " ".join(f"--policy {shlex.quote(name)}" for name in names)
            yield (
                f"Advice takes {MIN_STRETCHES} stretches of a day or more, and this replay has "
                f"{self._baseline['stretches']}. Ingest a longer log, or replay more of this one "
                f"by adding `{options} --train 20%` to `slackwater evaluate`."
            )
        elif self._advised:
            yield from self._changes()
        else:
            yield "Keep the scheduler as it is: this replay gives no reason to change it."

    def _changes(self) -> Iterator[str]:
        best, baseline = self._advised[0], self._baseline
        does = f", which {describe(best['policy'])}" * bool(describe(best["policy"]))
        yield f"Try {best['policy']}{does}."
        if best["predictions"] == "ours":
            yield "It uses predictions, which `slackwater export` writes for your scheduler."
        if (other := self._for_slurm()) and other is not best:
            yield (
                f"With slurm.conf alone, try {other['policy']}: its slowdown was "
                f"{ratio(other, 'baseline')} of {baseline['policy']}'s."
            )
        for row in [best, *[other] * (other is not best)]:
            if row and row["utilization"] < LESS_WORK * baseline["utilization"]:
                ours, theirs = (format_share(each["utilization"]) for each in (row, baseline))
                yield (
                    f"It has a price: {row['policy']} puts work off, and utilization was {ours}, "
                    f"against {theirs} under {baseline['policy']}."
                )
            if row and row["wait_max_s"] > 1.1 * baseline["wait_max_s"]:
                ours, theirs = (format_duration(each["wait_max_s"]) for each in (row, baseline))
                yield (
                    f"Watch the unluckiest jobs: the longest wait under {row['policy']} was "
                    f"{ours}, against {theirs} under {baseline['policy']}."
                )

    def trust(self) -> Iterator[str]:
        if not self.is_of_jobs or self._too_few:
            yield from self.ranking.trust()
        else:
            yield (
                f"The same jobs were compared in {self._baseline['stretches']} separate stretches "
                "of the trace. A change is advised only if it wins with 95% confidence, and does "
                "not lengthen the mean wait."
            )
            yield "Short jobs weigh most in slowdown, because a wait stretches them most."
        yield from filter(None, [self.nearness()])
