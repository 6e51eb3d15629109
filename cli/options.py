"""Options that several commands share."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

import slackwater
from slackwater.core.errors import InputError

OUT_SUFFIXES = (".csv", ".parquet", ".json")


def _check_out(path: Path | None) -> Path | None:
    """Refuse a path that cannot be written before the work starts, not after."""
    if path and path.suffix.lower() not in OUT_SUFFIXES:
        raise InputError.at(path, f"--out must end in {', '.join(OUT_SUFFIXES)}")
    if path and not path.parent.is_dir():
        raise InputError.at(path.parent, "there is no such folder")
    return path


def _join_cluster(context: typer.Context, address: str | None) -> None:
    if address:
        context.with_resource(slackwater.cluster(address))


def text_option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False)


HomeOption = Annotated[
    Path | None, text_option("The home folder. Default: $SLACKWATER_HOME, or ./slackwater-data.")
]
TraceOption = Annotated[str | None, text_option("The trace; needed if the home holds several.")]
OutOption = Annotated[
    Path | None,
    typer.Option(
        callback=_check_out, help="Write a .csv, .parquet or .json file instead of printing."
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="SECTION.KEY=VALUE", help="Override a setting of slackwater.toml."
    ),
]
ReportOption = Annotated[
    bool, typer.Option("--report", help="Also write the HTML report, with this answer in it.")
]
DaskOption = Annotated[
    str | None,
    typer.Option(callback=_join_cluster, metavar="ADDRESS", help="Work on this Dask scheduler."),
]
HostOption = Annotated[
    str | None, text_option("The host to plan for, such as cpu=64,memory=512Gi.")
]
RiskOption = Annotated[str | None, text_option("The overload to allow, such as 1%.")]

SourceArgument = Annotated[str, typer.Argument(help="A file, folder, archive or Prometheus URL.")]
NewTraceOption = Annotated[
    str | None, text_option("The trace to add to. Default: the source's name.")
]
ReplaceOption = Annotated[bool, typer.Option("--replace", help="Start the trace again.")]
FormatOption = Annotated[str | None, text_option("The reader to use; recognised if left out.")]
StepOption = Annotated[
    str | None, text_option("Step of the trace's grid. Default: as it was, or 5m.")
]
MemoryKindOption = Annotated[
    str | None, text_option("What memory readings mean.", "held|active|unknown")
]
ColumnsOption = Annotated[
    str | None,
    text_option("Your columns and rows, such as workload=pod,memory=mem:MiB,kind==app."),
]
TimezoneOption = Annotated[str | None, text_option("Zone of times that name none. Default: UTC.")]
DatesOption = Annotated[
    str | None, text_option("How to read 01/02/24.", "day-first|month-first|year-first")
]
AxisOption = Annotated[
    str | None,
    text_option("What a matrix's columns vary.", "interference|platform|scale_up|scale_out"),
]
DecimalOption = Annotated[str | None, text_option("How to read 1,234.", "point|comma")]


def settings_from(assignments: list[str] | None, **sections: dict[str, Any]) -> dict[str, Any]:
    """`--set` options and named ones, in the shape of slackwater.toml."""
    settings = {
        name: {key: value for key, value in values.items() if value is not None}
        for name, values in sections.items()
    }
    for assignment in assignments or []:
        place, equals, text = assignment.partition("=")
        section, dot, key = place.strip().partition(".")
        if not (equals and dot):
            raise InputError(f"--set {assignment}: write it like plan.risk=2%")
        is_toml = text.startswith(("[", "{"))
        try:
            value = tomllib.loads(f"value = {text}")["value"] if is_toml else text
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"--set {assignment}: {error}") from None
        settings.setdefault(section, {})[key] = value
    return settings
