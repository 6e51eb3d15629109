"""The Parallel Workloads Archive's Standard Workload Format: 18 numbers a job, -1 for unknown."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from slackwater.core.progress import track
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import HOSTS, WORKLOADS
from slackwater.core.units import KIB
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.lines import numbered_lines
from slackwater.warehouse.parsing.numbers import parse_plain_numbers
from slackwater.warehouse.parsing.rows import Batch, Rows
from slackwater.warehouse.parsing.times import from_epoch
from slackwater.warehouse.readers import Reader

_FIELDS = (
    *("job", "submit", "wait", "run", "processors", "cpu_time", "memory_used"),
    *("processors_asked", "time_asked", "memory_asked", "status", "user", "group"),
    *("program", "queue", "partition", "after", "think"),
)
_AMOUNTS = _FIELDS[1:11]
_OUTCOMES = {0: "failed", 1: "completed", 5: "cancelled"}
_PARTIAL_RUNS = [2.0, 3.0, 4.0]
_JOB_LINE = re.compile(r"\s*\d+(?:\s+-?\d[\d.e+]*){17}(?P<extra>\s+\S.*)?\s*")
_HEADER_LINE = re.compile(r"\s*;\s*(\w+):\s*(.*\S)")
_HEADER_LINES = 1000
_UNCOMMENTED = pl.col("text").str.split(";").list.first()


def recognises(file: SourceFile, settings: IngestSettings) -> bool:
    if settings.format == "swf" or re.search(r"\.swf(\.\w\w\w?)?$", file.name.lower()):
        return bool(file.first_lines(1))
    lines = file.first_lines(_HEADER_LINES)
    jobs = (line for line in lines if line.strip()[:1] not in ("", ";"))
    if not (job := _JOB_LINE.fullmatch(next(jobs, ""))):
        return False
    # Any wide table of numbers looks like a log with extra fields, but for the comments.
    return not job["extra"] or any(line.lstrip().startswith(";") for line in lines)


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    for file in track(files, "Reading SWF"):
        matches = filter(None, map(_HEADER_LINE.match, file.first_lines(_HEADER_LINES)))
        header = {match[1]: match[2] for match in matches}
        prefix = f"{file.stem}/" if len(files) > 1 else ""  # every log numbers its jobs from 1
        for lines in numbered_lines(file):
            rows = Rows(file.name, lines.filter(~pl.col("text").str.starts_with(";")))
            yield _jobs(_split(rows), header, prefix)
        if processors := _whole(header, "MaxProcs") or _whole(header, "MaxNodes"):
            machine = pl.DataFrame({"host": [header.get("Computer", "machine")], "cpu": processors})
            yield Batch(HOSTS, machine, notes=("The machine is one host, a pool of processors.",))


def _whole(header: dict[str, str], name: str) -> int:
    match = re.match(r"\d{1,12}\b", header.get(name, ""))
    return int(match[0]) if match else 0


def _split(rows: Rows) -> Rows:
    rows.frame = rows.frame.with_columns(cells=_UNCOMMENTED.str.extract_all(r"\S+"))
    count = pl.col("cells").list.len()
    usual = max(rows.frame.select(count.mode().min()).item() or 0, len(_FIELDS))
    # Some logs add fields to their lines. A line of yet another length is damaged.
    rows.reject(
        ~count.is_in([len(_FIELDS), usual]), pl.format(f"it has {{}} fields, not {usual}", count)
    )
    if usual > len(_FIELDS):
        rows.notes.append(f"Fields after the standard {len(_FIELDS)} are left out.")
    cells = (pl.col("cells").list.get(at).alias(name) for at, name in enumerate(_FIELDS))
    rows.frame = rows.frame.select("line", *cells)
    parse_plain_numbers(rows, *_AMOUNTS)
    amounts, labels = pl.col(_AMOUNTS), pl.col("user", "program", "queue")
    rows.frame = rows.frame.with_columns(
        pl.when(amounts >= 0).then(amounts), pl.when(labels != "-1").then(labels)
    )
    return rows


def _jobs(rows: Rows, header: dict[str, str], prefix: str) -> Batch:
    partial = pl.col("status").is_in(_PARTIAL_RUNS)
    rows.reject(partial, "it is one stretch of a job that has a line of its own", malformed=False)
    run, wait = pl.col("run"), pl.col("wait")
    if len(rows.frame.filter(wait.is_null() & run.is_not_null())):
        rows.notes.append("Jobs whose wait is unknown are taken to start when submitted.")
    origin = _whole(header, "UnixStartTime")
    submitted = origin + pl.col("submit")
    started = submitted + wait.fill_null(0)
    ran = run.is_not_null() & ~((run == 0) & pl.col("status").eq_missing(5))
    size = pl.coalesce(_positive("processors_asked"), _positive("processors"))
    credit = header.get("Acknowledge")
    return rows.finish(
        WORKLOADS,
        {"real_dates": origin > 0}
        | ({"credit": f"{credit}; the Parallel Workloads Archive"} if credit else {}),
        workload=pl.lit(prefix) + pl.col("job"),
        submitted=from_epoch(submitted),
        started=from_epoch(pl.when(ran).then(started)),
        ended=from_epoch(started + run.fill_null(0)),
        outcome=pl.col("status").replace_strict(_OUTCOMES, default=None),
        tenant="user",
        name="program",
        category="queue",
        cpu_request=size,
        memory_request=_positive("memory_asked") * KIB * size,
        time_limit_s=_positive("time_asked"),
        cpu_mean=pl.col("cpu_time") / _positive("run") * _positive("processors").fill_null(size),
    )


def _positive(name: str) -> pl.Expr:
    return pl.when(pl.col(name) > 0).then(name)


READER = Reader("Job logs in the Standard Workload Format", recognises, read)
