import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

import slackwater
from slackwater.cli import options
from slackwater.cli.options import text_option
from slackwater.cli.output import emit, say

if TYPE_CHECKING:
    import polars as pl


def command(
    policy: Annotated[
        list[str] | None,
        text_option(
            "Repeat it to compare. For jobs, such as fifo, easy, slurm, backfill or qssf; for "
            "services, requests, n-sigma or joint; + combines them. Default: a quick survey.",
            "NAME",
        ),
    ] = None,
    host: Annotated[
        list[str] | None,
        text_option("A host type, such as cpu=64,memory=512Gi. May be repeated.", "TYPE"),
    ] = None,
    hosts: Annotated[
        int | None, text_option("Hosts of each type; 1 is a pool that all jobs share.")
    ] = None,
    add_hosts: Annotated[
        list[str] | None,
        text_option("A what-if, such as 20%, 8 or gpu=4. May be repeated.", "[LABEL=]N[%]"),
    ] = None,
    slurm_conf: Annotated[
        str | None, text_option("Your slurm.conf, for the policy slurm to follow.", "FILE")
    ] = None,
    load: Annotated[
        list[float] | None, text_option("A load factor. Repeat it to sweep.", "FACTOR")
    ] = None,
    seeds: Annotated[int | None, text_option("Replays of each policy. Default: 5.")] = None,
    part: Annotated[
        str | None, text_option("What to replay.", "all|services|jobs|measured")
    ] = None,
    train: Annotated[str | None, text_option("Share of the trace that only trains.")] = None,
    warm_up: Annotated[str | None, text_option("Share of jobs not scored. Default: 5%.")] = None,
    limit: Annotated[int | None, text_option("Most jobs or services to replay.")] = None,
    bounds: Annotated[
        bool | None, typer.Option(help="Add each policy with no and with perfect predictions.")
    ] = None,
    home: options.HomeOption = None,
    trace: options.TraceOption = None,
    out: options.OutOption = None,
    report: options.ReportOption = False,
    assignments: options.SetOption = None,
    dask: options.DaskOption = None,
) -> None:
    """Replay the trace under each policy, and compare them.

    Example: slackwater evaluate --policy n-sigma --policy joint --host cpu=64 --hosts 12
    """
    where: dict[str, object] = {"host": host or None, "hosts": hosts, "load": load or None}
    where |= {"add_hosts": add_hosts or None, "slurm_conf": slurm_conf}
    how = {"seeds": seeds, "part": part, "train": train, "warm_up": warm_up, "limit": limit}
    chosen = {"policy": policy or None, "bounds": bounds, **where, **how}
    settings = options.settings_from(assignments, evaluate=chosen)
    rows = slackwater.evaluate(home=home, trace=trace, settings=settings, baselines=True)
    for one_part in rows.partition_by("part", maintain_order=True):
        say(textwrap.fill(f"{one_part['part'][0].capitalize()}: {one_part['setup'][0]}", 100))
        _show(one_part, table=out is None)
    if out:
        emit(rows.filter(kind="replay").drop("setup"), out)
    if report:
        say(f"Report: {slackwater.report(home=home, trace=trace, settings=settings)}")


def _show(rows: "pl.DataFrame", table: bool) -> None:
    from slackwater.reports.text.policy_table import explain, readable
    from slackwater.reports.text.verdict import Verdict

    verdict = Verdict(rows)
    paragraphs = [verdict.finding()]
    if verdict.is_of_jobs:
        paragraphs = [verdict.nearness(), *paragraphs, *verdict.actions()]
    if table:
        say("")
        emit(readable(rows, brief=True), None, rows=None)
    for paragraph in filter(None, [explain(rows) * table, *paragraphs]):
        say(f"\n{textwrap.fill(paragraph, 100, break_long_words=False, break_on_hyphens=False)}")
    if lines := verdict.slurm_conf():
        say(f"\n{lines}")
    say("")
