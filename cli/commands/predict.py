import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import slackwater
from slackwater.cli import options
from slackwater.cli.commands.serve import BundleOption, EventsOption
from slackwater.cli.output import emit, say
from slackwater.core.errors import InputError


def command(
    job: Annotated[
        list[str],
        typer.Argument(
            metavar="FIELD=VALUE...|FILE", help="One job, or JSON with one or a list; - is stdin."
        ),
    ],
    bundle: BundleOption = None,
    home: options.HomeOption = None,
    trace: options.TraceOption = None,
    events: EventsOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print what the service sends.")] = False,
    out: options.OutOption = None,
) -> None:
    """Predict a job's wait, run time and use, as the service would.

    Example: slackwater predict tenant=ana name=nightly cpu_request=8 time_limit_s=4h
    """
    import polars as pl
    from pydantic_core import to_json

    sent = _read(job)
    found = slackwater.predict(sent, bundle=bundle, home=home, trace=trace, events=events)
    if as_json and not out:
        say(to_json(found, indent=2, inf_nan_mode="null").decode())
        return
    pairs = zip(sent, found, strict=True) if isinstance(sent, list) else [(sent, found)]
    rows = [
        {"job": str(each.get("workload") or number), "target": target} | estimate
        for number, (each, answer) in enumerate(pairs)
        for target, estimate in answer.items()
    ]
    table = pl.DataFrame(rows, infer_schema_length=None)
    emit(table if isinstance(sent, list) else table.drop("job"), out)


def _read(words: list[str]) -> Any:
    from slackwater.serving.bodies import parse_json

    if len(words) == 1 and ("=" not in words[0] or words[0].endswith(".json")):
        try:
            text = sys.stdin.buffer.read() if words == ["-"] else Path(words[0]).read_bytes()
            if not isinstance(sent := parse_json(text), dict | list) or sent == []:
                raise InputError("it holds no job")
        except (OSError, InputError) as error:
            raise InputError.at(words[0], getattr(error, "strerror", None) or str(error)) from None
        return sent
    fields: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or name in fields:
            raise InputError(f"{word}: give each field once, like cpu_request=8")
        fields[name] = value
    return fields
