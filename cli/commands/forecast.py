from typing import Annotated

from slackwater.cli import options
from slackwater.cli.options import text_option
from slackwater.cli.output import emit, say


def command(
    horizon: Annotated[str | None, text_option("How far ahead, 1h to 4w. Default: 24h.")] = None,
    model: Annotated[
        str | None, text_option("One model, such as prophet. Default: auto, a tested blend.")
    ] = None,
    by: Annotated[
        str, text_option("Each workload (the default), or totals.", "workload|tenant|fleet")
    ] = "workload",
    resource: Annotated[str | None, text_option("Only this resource, such as gpu.", "NAME")] = None,
    home: options.HomeOption = None,
    trace: options.TraceOption = None,
    out: options.OutOption = None,
    dask: options.DaskOption = None,
    assignments: options.SetOption = None,
) -> None:
    """Forecast quantiles of each coming hour's highest reading.

    Example: slackwater forecast --horizon 7d --by tenant --out week.csv
    """
    from slackwater.pipelines.api.forecast import forecast_with_notes
    from slackwater.pipelines.runner import Runner

    chosen = {"horizon": horizon, "model": model, "resource": resource}
    runner = Runner(home, trace, options.settings_from(assignments, forecast=chosen))
    table, notes = forecast_with_notes(runner, by)
    emit(table, out)
    for note in notes:
        say(note)
