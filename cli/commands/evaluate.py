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
        text_option("A policy, such as joint or easy+flexible+tetris. Repeat it to compare."),
    ] = None,
    host: Annotated[
        list[str] | None, text_option("A host type, such as cpu=64,memory=512Gi. May be repeated.")
    ] = None,
    hosts: Annotated[int | None, text_option("Hosts of each type.")] = None,
    load: Annotated[list[float] | None, text_option("A load factor. Repeat it to sweep.")] = None,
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
    dask: options.DaskOption = None,
) -> None:
    """Replay the trace under each policy, and compare them.

    Example: slackwater evaluate --policy n-sigma --policy joint --host cpu=64 --hosts 12
    """
    where = {"host": host or None, "hosts": hosts, "load": load or None}
    how = {"seeds": seeds, "part": part, "train": train, "warm_up": warm_up, "limit": limit}
    rows = slackwater.evaluate(
        policy or None, home=home, trace=trace, bounds=bounds, **where, **how
    )
    for one_part in rows.partition_by("part", maintain_order=True):
        say(textwrap.fill(f"{one_part['part'][0].capitalize()}: {one_part['setup'][0]}", 100))
        if out is None:
            _show(one_part)
    if out:
        emit(rows.drop("setup"), out)


def _show(rows: "pl.DataFrame") -> None:
    from slackwater.reports.words.policy_table import explain, readable

    say("")
    emit(readable(rows, brief=True), None, rows=None)
    say(f"\n{textwrap.fill(explain(rows), 100)}\n")
