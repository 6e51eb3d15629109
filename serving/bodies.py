"""What clients send: jobs and events, checked so that the trace can later take them in."""

import time
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from pydantic_core import from_json
from typing_extensions import TypedDict

from slackwater.core.errors import InputError
from slackwater.core.schema import Column
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.core.units import DAY, parse_duration, parse_quantity
from slackwater.features.arrivals.jobs import seconds
from slackwater.features.arrivals.targets import WORKLOAD_CLASS

MAX_TEXT = 1024
_LATEST_S = 2**33  # the year 2242; a larger number is in milliseconds
_MAX_AMOUNT = {"bytes": 1e17, "s": 1e12}  # as in an ingest
_MAX_OTHER = 1e8
AT_END = ("outcome", "cpu_mean", "cpu_p95", "workload_class")
_NOT_AT_SUBMISSION = {
    *("workload", "submitted", "started", "ended", *AT_END, "suspended_s"),
    *("censored_end", "first_reading", "last_reading", "derived"),
}
AT_SUBMISSION = tuple(c.name for c in WORKLOADS.columns if c.name not in _NOT_AT_SUBMISSION)


class Refusal(InputError):
    """A request that cannot be used, with the field that is at fault and an HTTP status."""

    def __init__(self, field: str | None, cause: str, status: int = 422) -> None:
        super().__init__(f"{field}: {cause}" if field else cause)
        self.field, self.status = field, status


def _is_number(text: str) -> bool:
    return text.replace(".", "", 1).isdecimal()


def _epoch_seconds(value: Any) -> Any:
    if isinstance(value, str):
        try:
            value = float(value) if _is_number(value) else datetime.fromisoformat(value)
        except ValueError:
            raise ValueError("write a time like 2025-01-06T09:00:00Z, or epoch seconds") from None
    if isinstance(value, int | float) and value > _LATEST_S:
        raise ValueError("it is centuries away; give epoch seconds, not milliseconds")
    return seconds(value) if isinstance(value, datetime) else value


def _from_text(parse: Callable[[str], float]) -> Callable[[Any], Any]:
    return lambda value: parse(value) if isinstance(value, str) else value


def _duration(text: str) -> float:
    return float(text) if _is_number(text) else parse_duration(text)


Text = Annotated[str, Field(max_length=MAX_TEXT)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_TEXT, pattern=r"^\S(.*\S)?$")]
Time = Annotated[
    float,
    Field(strict=True, ge=0, le=_LATEST_S),
    BeforeValidator(_epoch_seconds, json_schema_input_type=float | datetime),
]


def _type_of(column: Column) -> Any:
    if column.name == WORKLOAD_CLASS.name:
        return Literal[WORKLOAD_CLASS.buckets]
    if column.kind == "float":
        parse = _from_text(_duration if column.unit == "s" else parse_quantity)
        limits = Field(strict=True, ge=0, le=_MAX_AMOUNT.get(column.unit, _MAX_OTHER))
        return Annotated[float, limits, BeforeValidator(parse, json_schema_input_type=float | str)]
    count = Annotated[int, Field(ge=0, le=int(_MAX_OTHER))]
    return {"text": Text, "time": Time, "int": count, "bool": bool}[column.kind]


def _body(title: str, columns: Iterable[str], **others: Any) -> Any:
    """A JSON object with these columns of `workloads`, which may be null or left out."""
    fields = {
        c.name: NotRequired[Annotated[_type_of(c) | None, Field(description=c.comment)]]
        for c in map(WORKLOADS.column, columns)
    }
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
    return with_config(config)(TypedDict(title, others | fields))  # type: ignore[operator]


def _event(kind: str, columns: Iterable[str]) -> Any:
    when = Annotated[Time | None, Field(description="When it happened; now if left out")]
    name = Annotated[Name, Field(description="The job's id")]
    return _body(kind.title(), columns, event=Literal[kind], workload=name, time=NotRequired[when])


_EVENTS = _event("submitted", AT_SUBMISSION) | _event("started", ()) | _event("ended", AT_END)
JOB: TypeAdapter[Any] = TypeAdapter(_body("Job", WORKLOADS.schema.names()))
_TAGGED: Any = Annotated[_EVENTS, Field(discriminator="event")]
EVENT: TypeAdapter[Any] = TypeAdapter(_TAGGED)


def parse_json(body: bytes) -> Any:
    try:
        return from_json(body.removeprefix(BOM_UTF8))
    except ValueError as error:
        raise Refusal("body", f"it is not JSON ({error})", 400) from None


def checked(adapter: TypeAdapter[Any], value: Any, place: str = "") -> Any:
    """`place` goes before the name of a field that is refused, as in `[3].cpu_request`."""
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        fault = error.errors()[0]
    path = [str(part)[:100] for part in fault["loc"][adapter is EVENT :]]
    cause = fault["msg"].removeprefix("Value error, ")[:200]
    if fault["type"].startswith("union_tag"):
        path, cause = ["event"], "it must be submitted, started or ended"
    elif fault["type"] == "extra_forbidden":
        cause = "there is no such field here; /docs lists them"
    elif fault["type"] == "string_pattern_mismatch":
        cause = "it must be one line, without spaces around it"
    raise Refusal(".".join(filter(None, [place, *path])) or "body", cause)


def place_of(index: int, sent: Any) -> str:
    return f"[{index}]" if isinstance(sent, list) else ""


def checked_all(adapter: TypeAdapter[Any], sent: Any, max_batch: float) -> list[dict[str, Any]]:
    """One object or a list of them, as a list."""
    if not isinstance(sent, list):
        return [checked(adapter, sent)]
    if len(sent) > max_batch:
        raise Refusal("body", f"a batch holds at most {max_batch:,} items, not {len(sent):,}", 413)
    return [checked(adapter, item, f"[{index}]") for index, item in enumerate(sent)]


def jobs_in(sent: Any, max_batch: float) -> list[dict[str, Any]]:
    jobs = checked_all(JOB, sent, max_batch)
    for job in jobs:
        if job.get("submitted") is None:
            job["submitted"] = time.time()
    return jobs


def events_in(sent: Any, max_batch: float) -> list[dict[str, Any]]:
    events, now_s = checked_all(EVENT, sent, max_batch), time.time()
    for index, event in enumerate(events):
        if event.get("time") is None:
            event["time"] = now_s
        elif event["time"] > now_s + DAY:  # it would move the end of the trace
            raise Refusal(f"{place_of(index, sent)}.time".lstrip("."), "it lies in the future")
    return events
