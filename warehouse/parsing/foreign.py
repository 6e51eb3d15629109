"""What a file is, when it is in no format that can be read."""

import codecs
import re
from collections import Counter

from slackwater.warehouse.parsing.compression import OPENERS
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.sheet import SEPARATORS

_SAMPLE_BYTES = 16_384
_AS_JOBS = "write a table with the columns workload, submitted, started, ended and cpu_request"
_AS_READINGS = "write a table with the columns workload, time and cpu or memory"
_AS_TABLE = "give a table as CSV, Parquet, xlsx or JSON lines"
# How a text begins or what it holds; what it then is; and the way on.
_TEXTS = (
    (r'\A\s*[{\[].*"(MetricDataResults|Datapoints)"', "CloudWatch's JSON", _AS_READINGS),
    (r'\A\s*\{.*"submit_time"', "the JSON of squeue or scontrol", "use sacct --json"),
    (r'\A(#|//)[^\n]*\n\s*\{"', "JSON with comments", "remove them"),
    (r"\A\s*<(!doctype html|html|head|body|table)", "an HTML page", _AS_TABLE),
    (r"\A\s*<[?!a-z]", "XML", _AS_TABLE),
    (r"^\d\d/\d\d/\d{4} [\d:]{8};[A-Z];[^;\n]*;|^Job Id: ", "a PBS or Torque log", _AS_JOBS),
    (r"^([^:\n]*:){8}(\d+:){3}([^:\n]*:){20}|^qname +\S", "a Grid Engine log", _AS_JOBS),
    (r'^"JOB_[A-Z_]+" "[\d.]+" |^Job <\d+', "an LSF log", _AS_JOBS),
    (r"^JobId=\d+ ", "a Slurm log, but not sacct's", "use sacct --parsable2"),
    (r"^# (HELP|TYPE) \w+ ", "one scrape of metrics", "ingest the Prometheus server instead"),
)
_WORKBOOKS = {"xls", "ods", "xlsx"}
_ARCHIVES = {"zip", "tar", "rar", "7z", "lz4", "lz", "lzo", "br", "Z", "cab"}


def describe(file: SourceFile) -> str | None:
    """Why the file holds no table. None if it may hold one, whatever its columns."""
    if file.is_parquet:
        return None
    head = file.head(_SAMPLE_BYTES)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "it is UTF-16 text; save it as CSV UTF-8"
    if head.startswith(b"%PDF") or re.search(rb"[\x00-\x08\x0e-\x19]", head):
        return _describe_binary(head)
    if not (text := head.decode("utf-8-sig", "replace")).strip():
        return "the file is empty"
    for pattern, kind, remedy in _TEXTS:
        if re.search(pattern, text, re.IGNORECASE | re.MULTILINE | re.DOTALL):
            return f"it is {kind}, which Slackwater does not read; {remedy}"
    if re.match(r'\s*(\[\s*)*(\{\s*["}]|\[\s*["\d\]])', text):
        return (
            "it is JSON, but neither sacct's nor a Prometheus answer; write a table with one "
            "object on each line, as jq -c '.[]' does"
        )
    return "it is not UTF-8 text; save it as CSV UTF-8" if "\ufffd" in text[:-1] else None


def _describe_binary(head: bytes) -> str:
    import filetype

    kind = filetype.guess_extension(head)
    if kind in _WORKBOOKS or head.startswith(b"\xd0\xcf\x11\xe0"):
        return (
            "it is an Office file that is old, encrypted, compressed or of another program; save "
            "it as plain .xlsx or as CSV UTF-8"
        )
    if head.startswith(b"PAR1"):
        return "it is a Parquet file that was compressed again; unpack it yourself"
    if f".{kind}" in OPENERS:
        return f"it is compressed; end its name with .{kind}, or unpack it yourself"
    if kind in _ARCHIVES:
        return (
            f"it is a {kind} archive; unpack it yourself. Only files named .zip or .tar are "
            "opened, and not inside another archive"
        )
    return f"it is {f'a {kind} file' if kind else 'binary data of no known kind'}; {_AS_TABLE}"


def is_delimited(file: SourceFile) -> bool:
    """Whether most of its first lines have as many of some separator as each other."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in file.first_lines(100) if line.strip()]
    counts = Counter(
        (mark, line.count(mark)) for line in lines for mark in SEPARATORS if mark in line
    )
    return file.is_parquet or 2 * max(counts.values(), default=0) > len(lines)
