from typing import Annotated

from slackwater.cli import options
from slackwater.cli.options import text_option
from slackwater.cli.output import emit, say


def command(
    horizon: Annotated[str | None, text_option("How far ahead, 1h to 2y. Default: 24h.")] = None,
    quantiles: Annotated[
        str | None, text_option("Such as 0.1,0.5,0.9. Default: 0.5,0.9,0.95,0.99.", "LIST")
    ] = None,
    per: Annotated[
        str | None, text_option("The period of each row. Default: hour.", "hour|day|week")
    ] = None,
    of: Annotated[
        str | None,
        text_option("Each period's highest reading (the default), or its mean.", "peak|mean"),
    ] = None,
    timezone: Annotated[
        str | None, text_option("Zone of weekends and month ends. Default: the trace's.")
    ] = None,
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
    """Forecast quantiles of the peak or mean of each coming hour, day or week.

    Example: slackwater forecast --horizon 7d --per day --by tenant --out week.csv
    """
    from slackwater.pipelines.api.forecast import forecast_with_notes
    from slackwater.pipelines.runner import Runner

    chosen = {"horizon": horizon, "model": model, "resource": resource}
    chosen |= {"quantiles": quantiles, "per": per, "of": of, "timezone": timezone}
    runner = Runner(home, trace, options.settings_from(assignments, forecast=chosen))
    table, notes = forecast_with_notes(runner, by)
    emit(table, out)
    for note in notes:
        say(note)
