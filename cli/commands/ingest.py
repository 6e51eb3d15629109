import slackwater
from slackwater.cli import options
from slackwater.cli.output import say_ingested


def command(
    source: options.SourceArgument,
    home: options.HomeOption = None,
    trace: options.NewTraceOption = None,
    replace: options.ReplaceOption = False,
    format: options.FormatOption = None,
    step: options.StepOption = None,
    memory_kind: options.MemoryKindOption = None,
    columns: options.ColumnsOption = None,
    timezone: options.TimezoneOption = None,
    dates: options.DatesOption = None,
    decimal: options.DecimalOption = None,
    axis: options.AxisOption = None,
    assignments: options.SetOption = None,
    dask: options.DaskOption = None,
) -> None:
    """Read a source into a trace.

    Example: slackwater ingest usage.csv --trace prod --memory-kind held
    """
    reading = {"format": format, "step": step, "memory_kind": memory_kind, "columns": columns}
    spelling = {"timezone": timezone, "dates": dates, "decimal": decimal, "axis": axis}
    settings = options.settings_from(assignments, ingest=reading | spelling)
    done = slackwater.ingest(source, home=home, trace=trace, replace=replace, settings=settings)
    say_ingested(done)
