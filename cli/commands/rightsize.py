from pathlib import Path
from typing import Annotated

import typer

import slackwater
from slackwater.cli import options
from slackwater.cli.output import emit, say


def command(
    home: options.HomeOption = None,
    trace: options.TraceOption = None,
    out: options.OutOption = None,
    patches: Annotated[
        Path | None, options.text_option("Write Kubernetes patches into this new folder.", "FOLDER")
    ] = None,
    lower_limits: Annotated[
        bool, typer.Option("--lower-limits", help="Also lower limits, and set missing memory ones.")
    ] = False,
    history: Annotated[
        str | None, options.text_option("How far back a memory peak counts. Default: 13w.")
    ] = None,
    assignments: options.SetOption = None,
) -> None:
    """Advise requests and limits, each with its reason.

    Example: slackwater rightsize --patches patches
    """
    chosen = {"lower_limits": lower_limits or None, "history": history}
    settings = options.settings_from(assignments, rightsize=chosen)
    answer = slackwater.rightsize(home=home, trace=trace, settings=settings)
    if patches:
        files, left = answer.write_patches(patches)
        say(f"Wrote {len(files):,} patches to {patches}")
        if left:
            say(f"{len(left):,} workloads, such as {left[0]}, have no controller to patch.")
    if out or not patches:
        emit(answer.advice if out else answer.table, out)
    say(answer.summary)
