"""Which policy serves this trace best, and what predictions are worth to it."""

from collections.abc import Iterator

import polars as pl

from slackwater.core.tables.evaluations import (
    EVALUATION_BASELINES,
    EVALUATION_NOTES,
    EVALUATION_STRETCHES,
    EVALUATION_TIMELINES,
    EVALUATIONS,
)
from slackwater.core.units import format_duration
from slackwater.placement.evaluation.stretches import pooled
from slackwater.reports.data import ReportData
from slackwater.reports.page import (
    Block,
    Figure,
    Figures,
    Fold,
    Grid,
    Heading,
    Note,
    Page,
    Summary,
    Text,
)
from slackwater.reports.pages import _policy_charts as charts
from slackwater.reports.pages._scheduling import scheduling_sections
from slackwater.reports.text.policies import MOST_NAMED, Ranking, describe
from slackwater.reports.text.policy_table import (
    SHOWN,
    comparisons,
    explain,
    figures_in,
    in_order,
    label,
    standing,
)
from slackwater.reports.text.verdict import Verdict

PARTS = {
    "services": "Services",
    "jobs": "Jobs",
    "all": "Services and jobs together",
    "measured": "Performance targets",
}


def _setup(data: ReportData, part: str) -> str:
    return " ".join(data.table(EVALUATION_NOTES).filter(part=part)["note"])


def _waits(ranking: Ranking) -> Iterator[Figures]:
    figures = [
        Figure(format_duration(row["wait_s"]), f"mean wait under {row['policy']}")
        for row in ranking.ranked[:MOST_NAMED]
        if row["wait_s"]
    ]
    if figures and (recorded := ranking.ranked[0]["recorded_wait_s"]) is not None:
        figures.append(Figure(format_duration(recorded), "is what the same jobs really waited"))
    if figures:
        yield Figures(figures)


def _verdict(data: ReportData, part: str) -> Verdict:
    rows = pl.concat([data.table(EVALUATIONS), data.table(EVALUATION_BASELINES)])
    return Verdict(rows.filter(part=part))


def _slurm_conf(verdict: Verdict) -> list[Block]:
    return [Note(lines)] if (lines := verdict.slurm_conf()) else []


def summarise(data: ReportData) -> Summary:
    verdict = _verdict(data, part := data.table(EVALUATIONS)["part"][0])
    blocks = [*_waits(verdict.ranking), *_slurm_conf(verdict)]
    trust = [*verdict.trust(), _setup(data, part)]
    return Summary(verdict.finding(), blocks, [*verdict.actions()], trust)


def _table(rows: pl.DataFrame) -> Grid:
    rows = in_order(rows)
    records, figures = rows.to_dicts(), figures_in(rows)
    headings = {name: SHOWN[name][0][0].upper() + SHOWN[name][0][1:] for name in figures}
    frame = rows.select(
        pl.Series("Policy", list(map(label, records))),
        pl.Series("Rank", list(map(standing, records))),
        *[pl.col("load").alias("Load")] * (rows["load"].n_unique() > 1),
        *(
            pl.Series(heading, cells).str.replace_all(" ", "\xa0")
            for heading, cells in comparisons(rows).items()
        ),
        *(pl.col(name).alias(heading) for name, heading in headings.items()),
    )
    formats = {heading: SHOWN[name][1] for name, heading in headings.items()}
    return Grid("Every policy", frame, explain(rows), formats)


def _queues(stretches: pl.DataFrame) -> Iterator[Grid]:
    if stretches["queue"].n_unique() < 2:
        return
    rows = in_order(pooled(stretches, "queue", "kind", "policy", "load"))
    frame = rows.select(
        pl.col("queue").replace("", "any host").alias("Queue"),
        pl.Series("Policy", list(map(label, rows.to_dicts()))),
        *[pl.col("load").alias("Load")] * (rows["load"].n_unique() > 1),
        Jobs="jobs",
        Wait="wait_s",
        Slowdown="slowdown",
    )
    caption = "Means in each partition. A change that helps the cluster may still hurt one of them."
    formats = {"Wait": format_duration, "Slowdown": SHOWN["slowdown"][1]}
    yield Grid("Every queue", frame.sort("Queue", maintain_order=True), caption, formats)


def _glossary(evaluations: pl.DataFrame) -> Grid:
    names = evaluations["family"].unique().sort()
    frame = pl.DataFrame({"Policy": names, "What it does": list(map(describe, names))})
    return Grid("Policies", frame, "These are our readings of the methods, not reproductions.")


def build(data: ReportData) -> Iterator[Block]:
    evaluations, steps = data.table(EVALUATIONS), data.table(EVALUATION_TIMELINES)
    for part in data.table(EVALUATION_NOTES)["part"].unique(maintain_order=True):
        yield Heading(PARTS[part])
        if not len(rows := evaluations.filter(part=part)):
            yield Note(f"Not replayed: {_setup(data, part)}.")
            continue
        verdict = _verdict(data, part)
        ranking = verdict.ranking
        if part != evaluations["part"][0]:  # the first part's finding opens the page
            yield Text(verdict.finding())
            yield from _slurm_conf(verdict)
        if nearness := verdict.nearness():
            yield Text(nearness)
        yield Text(_setup(data, part))
        if ranking.ranked:
            yield charts.standings(ranking, verdict.recorded)
        yield Fold("Every figure, what predictions are worth, and the course of the replay")
        yield _table(verdict.rows)
        yield from _queues(data.table(EVALUATION_STRETCHES).filter(part=part))
        yield from charts.worth(ranking.rows)
        if rows["load"].n_unique() > 1:
            yield charts.sweep(rows)
        yield from charts.timelines(ranking.rows, steps.filter(part=part))
    yield from scheduling_sections(data)
    yield Heading("Other policies")
    yield Text(
        "To report on other policies or loads, run `slackwater evaluate --report` with them."
    )
    yield Fold("What each policy here does")
    yield _glossary(evaluations)


PAGE = Page("Policies", 45, build, summarise)
