import slackwater
from slackwater.cli import options
from slackwater.cli.output import say, say_ingested


def command(
    source: options.SourceArgument,
    home: options.HomeOption = None,
    trace: options.NewTraceOption = None,
    host: options.HostOption = None,
    risk: options.RiskOption = None,
    replace: options.ReplaceOption = False,
    format: options.FormatOption = None,
    memory_kind: options.MemoryKindOption = None,
    columns: options.ColumnsOption = None,
    timezone: options.TimezoneOption = None,
    dates: options.DatesOption = None,
    decimal: options.DecimalOption = None,
    axis: options.AxisOption = None,
    assignments: options.SetOption = None,
    dask: options.DaskOption = None,
) -> None:
    """Ingest a source, compute all that applies, write the report.

    Example: slackwater run usage.csv --host cpu=64,memory=512Gi --risk 1%
    """
    reading = {"format": format, "memory_kind": memory_kind, "columns": columns}
    spelling = {"timezone": timezone, "dates": dates, "decimal": decimal, "axis": axis}
    settings = options.settings_from(
        assignments, ingest=reading | spelling, plan={"host": host, "risk": risk}
    )
    done = slackwater.run(source, home=home, trace=trace, replace=replace, settings=settings)
    say_ingested(done.ingested)
    say(done.answer)
    if done.what_to_do:
        say(f"What to do: {done.what_to_do}")
    say(f"Report: {done.report}")
