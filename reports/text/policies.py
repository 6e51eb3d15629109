"""What a replay's ranking means, and what to do about it, for a reader who knows no policy."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from slackwater.core.tables.evaluations import HIGHER_IS_BETTER
from slackwater.core.units import format_duration
from slackwater.reports.text.policy_table import SHOWN, interval

NEGLIGIBLE = 5e-4
MOST_NAMED = 3
_SUBJECTS = {
    "services": "the services",
    "jobs": "the jobs",
    "all": "the services and jobs",
    "measured": "made-up arrivals of the measured programs",
}
# What the winner did, and a figure as a clause.
_MEANINGS = {
    "unserved": ("served demand best", "{} of CPU demand went unserved"),
    "slowdown": ("delayed them least", "jobs took on average {} times their run time to finish"),
    "targets_met": ("met the most targets", "{} of jobs finished in time"),
    "hosts_in_use": ("kept the fewest hosts busy", "the mean number of hosts in use was {}"),
}
GLOSSARY = {
    "fifo": "starts jobs in order of arrival",
    "easy": "keeps the order of arrival, and fills gaps with jobs whose time limits fit",
    "sjbf": "fills gaps with the jobs of the shortest time limits first",
    "backfill": "fills gaps by predicted run times",
    "fair-share": "favours those who have lately used least, and fills gaps",
    "slurm": "is Slurm's multifactor priority with backfill, under the options given",
    "slurm-fair": "sets Slurm to favour those who have lately used least",
    "slurm-small": "sets Slurm to favour small jobs",
    "qssf": "starts the job with the least predicted GPU time first",
    "least-wait": "reserves hosts for short jobs, and fills gaps where that saves waiting",
    "sjf": "starts the shortest job first",
    "srpt": "starts the job with the least work left first",
    "hrrn": "favours short jobs and those that have waited long",
    **dict.fromkeys(
        ("tsf", "drf", "drfh", "cdrf", "cmmf"), "serves the tenant with the smallest share first"
    ),
    "rigid": "starts a job only when all of it fits",
    "malleable": "starts a job small and lets it grow",
    "flexible": "grows and shrinks running jobs",
    "scale-out": "grows a job only while that speeds it up",
    "quasar": "picks each job's size and hosts to meet its target",
    "requests": "fills hosts by what workloads request",
    "consolidate": "fills hosts by requests, and keeps whole GPU hosts free",
    "fgd": "picks the host on which it leaves the fewest GPUs unusable",
    "fgd-fill": "picks the host on which it strands the fewest GPUs, now and as it fills",
    "least-loaded": "picks the emptiest host",
    "tetris": "picks the host whose free room best matches the request",
    "lifetime-aware": "puts together workloads that will end together",
    "paragon": "keeps apart workloads that slow each other",
    "overcommit": "hands out each core several times",
    "peak": "fills hosts by each workload's highest use",
    "resource-central": "overcommits a little, by each workload's usual peak",
    "n-sigma": "fills hosts by their recent use plus a margin",
    "windows": "fills hosts by usual peaks at each time of day",
    "period-aware": "puts together workloads whose cycles peak at different times",
    "joint": "puts together workloads that have not been busy at the same time",
    "deepplace": "places by a trained neural network",
    "oracle": "places knowing the future, which no scheduler can",
}


def describe(policy: str) -> str:
    """What a built-in policy does; empty for a user's own."""
    names = (re.split("[:@]", part)[0].strip() for part in policy.split("+"))
    return "; ".join(GLOSSARY[name] for name in names if name in GLOSSARY)


def runnable(rows: pl.DataFrame) -> pl.DataFrame:
    """Each policy as it was named, if a scheduler could run it."""
    named = (pl.col("policy") == pl.col("family")) | pl.col("rank").is_not_null()
    return rows.filter(named, pl.col("predictions") != "perfect")


def at_one_load(rows: pl.DataFrame) -> pl.DataFrame:
    """The load nearest to the recorded one at which policies really differ, if there is one."""
    figure = rows["ranked_by"][0]
    differ = pl.col(f"{figure}_low").max() > pl.col(f"{figure}_high").min()
    differ = differ.fill_null(pl.col("rank").max() > 1)
    differ &= pl.col(figure).median() >= NEGLIGIBLE
    telling = rows.drop_nulls("rank").filter(differ.over("load"))
    loads = (telling if len(telling) else rows)["load"]
    return rows.filter(load=min(loads, key=lambda load: abs(load - 1)))


def at_load(rows: pl.DataFrame) -> str:
    return "" if rows["load"][0] == 1 else f" at {rows['load'][0]:g} times the load"


@dataclass(frozen=True)
class Ranking:
    """One part's policies at one load, best first. `beaten` are clearly worse than the best."""

    rows: pl.DataFrame
    figure: str
    ranked: list[dict[str, Any]]
    beaten: list[dict[str, Any]]

    @classmethod
    def of(cls, part: pl.DataFrame) -> "Ranking":
        rows = at_one_load(part)
        figure = rows["ranked_by"][0]
        entered = runnable(rows) if len(runnable(rows)) else rows
        entered = entered.drop_nulls(figure).sort(figure, descending=figure in HIGHER_IS_BETTER)
        low, high = pl.col(f"{figure}_low"), pl.col(f"{figure}_high")
        apart = (low > high.first()) | (high < low.first())
        by_stretch = pl.col("vs_baseline_low").is_not_null()
        beaten = entered.filter(pl.when(by_stretch).then(pl.col("rank") > 1).otherwise(apart))
        return cls(rows, figure, entered.to_dicts(), beaten.to_dicts())

    @property
    def leaders(self) -> list[str]:
        return [row["policy"] for row in self.ranked if row not in self.beaten]

    def shown(self, row: dict[str, Any]) -> str:
        return SHOWN[self.figure][1](row[self.figure])

    def finding(self) -> str:
        opening = f"In a replay of {_SUBJECTS[self.rows['part'][0]]}{at_load(self.rows)}"
        if not self.ranked:
            return f"{opening}, there was nothing to measure."
        (won, clause), best = _MEANINGS[self.figure], self.ranked[0]
        result = clause.format(self.shown(best))
        if len(self.ranked) == 1:
            return f"{opening} under {best['policy']}, {result}."
        if not self.beaten:
            return f"{opening}, no policy was clearly best. Under {best['policy']}, {result}."
        rival = self.beaten[0]
        against = f"against {self.shown(rival)} under {rival['policy']}"
        if len(self.leaders) == 1:
            return f"{opening}, {best['policy']} {won}: {result}, {against}."
        tied = " and ".join(self.leaders) if len(self.leaders) == 2 else None
        return (
            f"{opening}, {tied or f'{len(self.leaders)} policies'} tied for best. Under "
            f"{best['policy']}, {result}, {against}."
        )

    def actions(self) -> Iterator[str]:
        if len(self.ranked) < 2:
            yield "Name two policies or more to compare them: `slackwater evaluate --help`."
            return
        best = self.ranked[0]
        if len(self.leaders) > 1:
            yield from self._when_tied()
            return
        does = f", which {describe(best['policy'])}" * bool(describe(best["policy"]))
        yield f"Try {best['policy']}{does}."
        for blind in self.rows.filter(family=best["family"], predictions="none").to_dicts():
            if blind["policy"] != best["policy"] and blind[self.figure] is not None:
                yield (
                    f"It used predictions, which `slackwater export` writes for your scheduler. "
                    f"On what users declare alone, it scored {self.shown(blind)} instead of "
                    f"{self.shown(best)}."
                )
        rival = self.beaten[0]
        if (best["wait_max_s"] or 0) > 1.1 * (rival["wait_max_s"] or 0):
            ours, theirs = (format_duration(row["wait_max_s"] or 0) for row in (best, rival))
            yield (
                f"Watch the unluckiest jobs: the longest wait was {ours}, against {theirs} under "
                f"{rival['policy']}."
            )

    def _when_tied(self) -> Iterator[str]:
        names = self.leaders[:MOST_NAMED]
        if self.beaten:
            worse = " or ".join(row["policy"] for row in self.beaten[:MOST_NAMED])
            yield f"Prefer {' or '.join(names)} to {worse}."
        else:
            yield "If you run one of these policies, this replay gives no reason to change it."
        options = " ".join(f"--policy {shlex.quote(name)}" for name in names)
        yield (
            "To tell the best apart, replay more on the same hosts: "
            f"`slackwater evaluate {options} --seeds 10`."
        )

    def trust(self) -> Iterator[str]:
        if not self.ranked or not (span := interval(best := self.ranked[0])):
            yield "A single replay cannot tell a real difference from chance; raise `--seeds`."
            return
        yield (
            f"Each policy was replayed {best['seeds']} times, with arrivals slightly shuffled. "
            f"The result of {best['policy']} is {span}, with 95% confidence."
        )
        if self.figure == "slowdown":
            yield "Short jobs weigh most in that figure, because a wait stretches them most."
        yield "The range covers chance in this history. Another period may go differently."
