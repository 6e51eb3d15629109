"""The series in a saved API answer, or in VictoriaMetrics' JSON lines."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.warehouse.parsing.files import SourceFile

_LINES = re.compile(r'\s*\{\s*"(metric|values|timestamps)"\s*:\s*[\[{]')
_ANSWER = re.compile(r'\s*[\[{].*?"(resultType"|errorType"|metric"\s*:\s*\{)', re.DOTALL)
_PAIR = pl.Schema({"seconds": pl.Float64(), "value": pl.Float64()})
# The years 2001 to 2286. Outside them, seconds were given for milliseconds or the reverse.
_EARLIEST_MS, _LATEST_MS = 1e12, 1e13


@dataclass(frozen=True)
class Series:
    """Samples that are absent, NaN, infinite or negative are left out, and counted as `gaps`."""

    labels: dict[str, str] = field(default_factory=dict)
    times_ms: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    values: np.ndarray = field(default_factory=lambda: np.empty(0))
    gaps: int = 0
    fault: str | None = None

    def until(self, time_ms: int) -> "Series":
        kept = self.times_ms <= time_ms
        return replace(self, times_ms=self.times_ms[kept], values=self.values[kept])


def is_prometheus(file: SourceFile) -> bool:
    text = _head(file)
    return bool(_LINES.match(text) or _ANSWER.match(text))


def doubts(answer: Mapping[str, Any]) -> list[str]:
    """Why an answer may be incomplete. Older servers put their advice among the warnings."""
    warnings = answer.get("warnings") or []
    found = [str(text) for text in (warnings if isinstance(warnings, list) else [warnings])]
    found += ["the server marked it as partial"] * bool(answer.get("isPartial"))
    return [text for text in found if not text.startswith("PromQL info")]


def read_series(file: SourceFile, notes: list[str]) -> Iterator[tuple[int, Series]]:
    """Each series with its line, or with its number in an answer."""
    by_line, encoding = _LINES.match(_head(file)), json.detect_encoding(file.head(4))
    with file.open() as stream:
        if not by_line:
            yield from enumerate(_answer(file.name, stream.read(), notes), 1)
            return
        for number, line in enumerate(io.TextIOWrapper(stream, encoding, "replace"), 1):
            if line.strip():
                yield number, _line(line)


def _head(file: SourceFile) -> str:
    head = file.head(65_536)
    return head.decode(json.detect_encoding(head), "replace")


def _line(line: str) -> Series:
    try:
        return _series(json.loads(line))
    except (ValueError, RecursionError):
        return Series(fault="it is not one line of JSON")


def without_samples(body: bytes) -> tuple[bytes, list[bytes]]:
    """An answer with each series' samples replaced by their number in the list that follows it.

    This finds them as servers write them. Any that a tool has indented stay where they are.
    """
    first, *others = body.split(b'"values":[[')
    rest = [first]
    samples: list[bytes] = []
    for other in others:
        pairs, _, after = other.partition(b"]]")
        rest.append(b'"_samples":%d%b' % (len(samples), after))
        samples.append(pairs)
    return b"".join(rest), samples


def _parsed(body: bytes) -> Any:
    """Samples are nearly all of an answer, and are read far faster as CSV than as JSON."""
    rest, samples = without_samples(body)
    lines = [pairs.replace(b"],[", b"\n") for pairs in samples]
    try:
        table = pl.read_csv(b"\n".join(lines), has_header=False, schema=_PAIR)
        ends = np.cumsum([pairs.count(b"\n") + 1 for pairs in lines])[:-1]
        arrays = np.split(table.to_numpy(), ends)
    except pl.exceptions.PolarsError:  # JSON will show which series is at fault
        rest, arrays = body, []

    def hook(item: dict[str, Any]) -> Any:
        if arrays and "_samples" in item:
            item["values"] = arrays[item["_samples"]]
        return _series(item) if isinstance(item.get("metric"), dict) else item

    return json.loads(rest, object_hook=hook)


def _answer(name: str, body: bytes, notes: list[str]) -> list[Series]:
    try:
        answer = _parsed(body)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        cause = (
            f"it is cut short or is not JSON ({getattr(error, 'msg', 'a value cannot be read')})"
        )
        raise InputError.at(name, cause, getattr(error, "lineno", None)) from None
    if isinstance(answer, dict):
        if answer.get("status", "success") != "success":
            raise InputError.at(name, f"it holds an error, not data: {answer.get('error')}")
        notes += [f"An answer may be incomplete: {text[:200]}" for text in doubts(answer)]
        data = answer.get("data", answer)
        answer = data.get("result") if isinstance(data, dict) else None
    if not isinstance(answer, list):
        raise InputError.at(name, "it has no list of series in data.result")
    return [item if isinstance(item, Series) else _series(item) for item in answer]


def _series(item: Any) -> Series:
    try:
        labels = {str(name): str(value) for name, value in item["metric"].items() if value}
        "".join(labels.values()).encode()  # JSON can hold half a character, and Parquet cannot
        if "timestamps" in item:
            times, values = np.array(item["timestamps"], float), np.array(item["values"], float)
        else:
            pairs = item["values"] if "values" in item else [item["value"]]
            seconds, values = np.asarray(pairs, float).reshape(len(pairs), 2).T
            times = 1000 * seconds
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError):
        return Series(fault="it is not a series: labels in metric, and numbers in values")
    if times.ndim != 1 or times.shape != values.shape:
        return Series(fault="its values and timestamps differ in number")
    if not np.all((times >= _EARLIEST_MS) & (times < _LATEST_MS)):
        unit = "milliseconds" if "timestamps" in item else "seconds"
        return Series(fault=f"its times are not {unit} since 1970")
    usable = np.isfinite(values) & (values >= 0)
    times_ms = np.rint(times[usable]).astype(np.int64)
    return Series(labels, times_ms, values[usable], len(values) - len(times_ms))
