from pathlib import Path
from typing import Annotated

import typer

import slackwater
from slackwater.cli import checks, options
from slackwater.cli.output import emit, say


def command(
    home: options.HomeOption = None,
    trace: options.TraceOption = None,
    out: options.OutOption = None,
    patches: Annotated[
        Path | None, options.text_option("Write Kubernetes patches into this folder.", "FOLDER")
    ] = None,
    lower_limits: Annotated[
        bool, typer.Option("--lower-limits", help="Also lower limits, and set missing memory ones.")
    ] = False,
    history: Annotated[
        str | None, options.text_option("How far back a peak counts. Default: 13w.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if one of today's requests is unsafe.")
    ] = False,
    summary: checks.SummaryOption = False,
    assignments: options.SetOption = None,
) -> None:
    """Advise requests and limits, each with its reason.

    Example: slackwater rightsize --patches patches
    """
    checks.require_json(summary, out)
    chosen = {"lower_limits": lower_limits or None, "history": history}
    settings = options.settings_from(assignments, rightsize=chosen)
    answer = slackwater.rightsize(home=home, trace=trace, settings=settings)
    if patches:
        files, left = answer.write_patches(patches)
        say(f"Wrote {len(files):,} patches to {patches}")
        if left:
            say(f"{len(left):,} workloads, such as {left[0]}, have no controller to patch.")
    if summary and out:
        savings = dict(
            answer.advice["resource", "saving"].group_by("resource").sum().sort("resource").rows()
        )
        said = {"text": answer.summary, "saving": savings, "faults": answer.faults}
        more = {name: getattr(answer, name) for name in ("changes", "applied", "idle_gpus")}
        checks.write_with_summary(out, said, {"rows": answer.advice} | more)
    elif out or not (patches or check):
        emit(answer.advice if out else answer.table, out)
    say(answer.summary)
    if check:
        checks.conclude(answer.faults)
