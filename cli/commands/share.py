from pathlib import Path
from typing import Annotated

import typer

import slackwater
from slackwater.cli import options
from slackwater.cli.output import emit


def command(
    tenants: Annotated[
        Path | None, typer.Argument(help="tenant, cpu, memory (of one task), weight, allowed.")
    ] = None,
    hosts: Annotated[Path | None, typer.Argument(help="host, cpu, memory, labels.")] = None,
    policy: Annotated[
        str | None, options.text_option("Default: tsf.", "tsf|drf|drfh|cdrf|cmmf")
    ] = None,
    home: options.HomeOption = None,
    trace: options.TraceOption = None,
    out: options.OutOption = None,
) -> None:
    """Share hosts fairly among tenants. Without files, use a trace's tenants and hosts.

    Example: slackwater share tenants.csv hosts.csv --policy tsf
    """
    shares = slackwater.share(tenants, hosts, policy, home=home, trace=trace)
    emit(shares if out or shares["note"].is_not_null().any() else shares.drop("note"), out)
