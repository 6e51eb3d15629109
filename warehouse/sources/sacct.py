"""Slurm's `sacct --json`, or `--parsable2` with a header or with fields named by --columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.progress import track
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.core.units import HOUR, MIB, MINUTE
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.numbers import parse_plain_numbers
from slackwater.warehouse.parsing.rows import Batch, Rows
from slackwater.warehouse.parsing.sheet import Sheet
from slackwater.warehouse.parsing.times import Times
from slackwater.warehouse.readers import Reader
from slackwater.warehouse.sources import _sacct_fields as slurm
from slackwater.warehouse.sources import _sacct_json, _sacct_lines

ADVISED = (
    "sacct -a -D --parsable2 --format=JobID,User,Account,Partition,QOS,Submit,Eligible,Start,End,"
    "Elapsed,Suspended,State,Timelimit,ReqTRES,AllocTRES,TotalCPU,JobName"
)
MAX_WAITING_TASKS = 10_000_000
_TIMES = ("submit", "eligible", "start", "end")
_DURATIONS = ("elapsed", "suspended", "timelimit", "totalcpu")
_RAW = ("elapsedraw", "timelimitraw")
_CPUS, _NODES = ("alloccpus", "ncpus", "reqcpus"), ("allocnodes", "nnodes", "reqnodes")
_FIELDS = (
    *("jobid", "jobidraw", "cluster", "user", "uid", "account", "jobname", "partition", "qos"),
    *("state", "reqmem", "reqtres", "alloctres", *_TIMES, *_DURATIONS, *_RAW, *_CPUS, *_NODES),
)
_NO_VALUE = ["", "unknown", "none", "unlimited", "partition_limit", "invalid"]
_UNFINISHED = ["PENDING", "RUNNING", "SUSPENDED"]
_JOB_ID = r"^[0-9]+([_+][0-9]+)?(\.[\w+]+|_\[.*)?$"
_HEADERLESS = re.compile(r"(?=.*\|\d{4}-\d\d-\d\dT)(?=.*\b(COMPLETED|FAILED|CANCELLED|TIMEOUT)\b)")
_FIXED_WIDTH = re.compile(
    r"(?m)\bJobID(Raw)?\b.*\n-+( -+)+ *$"
    r"|^ *\d[\w.+]* .* \d{4}-\d\d-\d\dT[\d:]{8} (.* )?(COMPLETED|FAILED|CANCELLED\+?|TIMEOUT)( |$)"
)


def _named(settings: IngestSettings) -> list[str]:
    """The fields in --columns, written as for sacct's --format."""
    names = [] if "=" in (settings.columns or "=") else str(settings.columns).split(",")
    return [name.partition("%")[0].strip() for name in names]


def _is_header(cells: list[str]) -> bool:
    names = {cell.lower() for cell in cells}
    is_slurm = names & {"jobid", "jobidraw"} and names & {"submit", "state", "elapsed"}
    return bool(is_slurm) and "workload" not in names


def _is_fixed_width(lines: list[str]) -> bool:
    return bool(_FIXED_WIDTH.search("\n".join(line[:4000] for line in lines if "|" not in line)))


def recognises(file: SourceFile, settings: IngestSettings) -> bool:
    lines = file.first_lines(20)
    if _sacct_json.recognises(file, lines):
        return True
    if "=" in (settings.columns or ""):
        return False
    if Sheet.find(file, _is_header) or (_is_header(_named(settings)) and "|" in "".join(lines)):
        return True
    headerless = any(map(_HEADERLESS.match, lines)) and re.search(r"\d\d:\d\d", lines[0])
    return bool(headerless or _is_fixed_width(lines))


def _sheet(file: SourceFile, settings: IngestSettings) -> Sheet:
    sheet = Sheet.find(file, _is_header) or Sheet(file, _named(settings), "|")
    if not sheet.header_line and _is_fixed_width(file.first_lines(20)):
        cause = "it is sacct's fixed-width output, which cuts long values short"
        raise InputError.at(file.name, f"{cause}; run {ADVISED}")
    if not sheet.header:
        cause = "it looks like sacct output without a header; give sacct's --format as --columns"
        raise InputError.at(file.name, f"{cause}, such as --columns JobID,User,Submit,Start,End")
    names = {name.lower() for name in sheet.header}
    run_fields = len(names & {"start", "end"}) + bool(names & {"elapsed", "elapsedraw"})
    if "submit" not in names or not names & {"jobid", "jobidraw"} or run_fields < 2:
        cause = "it needs JobID, Submit and two of Start, End and Elapsed"
        raise InputError.at(file.name, f"{cause}; run {ADVISED}")
    return sheet


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    jobs = []
    for file in track(files, "Reading sacct"):
        times = Times(settings.timezone, settings.dates, file)
        for rows in _rows(file, settings):
            _parse(rows, times)
            batch = _jobs(rows)
            jobs.append(batch.frame.with_columns(file=pl.lit(file.name)))
            yield replace(batch, table=None)
    if jobs:
        yield Batch(WORKLOADS, _name_runs(_expand_arrays(pl.concat(jobs))))


def _rows(file: SourceFile, settings: IngestSettings) -> Iterator[Rows]:
    """Text, under the names of sacct's fields."""
    lines = file.first_lines(20)
    if _sacct_json.recognises(file, lines):
        return iter([_sacct_json.rows(file)])
    sheet = _sheet(file, settings)
    names = [name.lower() for name in sheet.header]
    kept = [n if n in _FIELDS and n not in names[:at] else None for at, n in enumerate(names)]
    as_written = sheet.separator == "|" and not lines[0].startswith('"')
    return _sacct_lines.split(sheet, kept) if as_written else sheet.chunks(kept)


def _parse(rows: Rows, times: Times) -> None:
    absent = [pl.lit(None).alias(name) for name in _FIELDS if name not in rows.frame]
    text, timed = pl.col(_FIELDS).cast(pl.String), pl.col(*_TIMES, *_DURATIONS, *_RAW)
    rows.frame = (
        rows.frame.with_columns(absent)
        .with_columns(pl.when(text != "").then(text))
        .with_columns(pl.when(~timed.str.to_lowercase().is_in(_NO_VALUE)).then(timed))
        .with_columns(jobid=pl.coalesce("jobid", "jobidraw"))
    )
    job = pl.col("jobid")
    rows.reject(~job.str.contains(_JOB_ID), pl.format("jobid is '{}', not a job's number", job))
    is_step = job.str.contains(r"^[\d_+]+\.")
    rows.reject(is_step, "it is a step, not a job", malformed=False)
    unlisted = [each for each in _array_ranges(rows.frame["jobid"]) if not slurm.array_tasks(each)]
    rows.reject(job.is_in(unlisted), "its array tasks cannot be listed", malformed=False)
    times.parse(rows, dict.fromkeys(_TIMES))
    for name in _DURATIONS:
        values = rows.frame.select(slurm.duration(pl.col(name))).to_series()
        rows.convert(name, values, "a duration like 1-02:00:00")
    parse_plain_numbers(rows, *_RAW)
    for name in (*_CPUS, *_NODES):
        rows.convert(name, rows.frame.select(slurm.amount(pl.col(name))).to_series(), "a count")
    unread = pl.col("reqmem").is_not_null() & slurm.amount(pl.col("reqmem")).is_null()
    rows.reject(unread, pl.format("reqmem is '{}', not a size like 4Gn", "reqmem"))


def _first_positive(*amounts: pl.Expr) -> pl.Expr:
    return pl.coalesce(pl.when(amount > 0).then(amount) for amount in amounts)


def _reserved(resource: str, fields: tuple[str, str, str]) -> pl.Expr:
    """What the job was given; or what it asked for, if it was given nothing."""
    given, asked = (slurm.amount(slurm.tres(name, resource)) for name in ("alloctres", "reqtres"))
    return _first_positive(given, *map(pl.col, fields), asked)


def _with_sizes(jobs: pl.DataFrame) -> pl.DataFrame:
    """Jobs come in few sizes, so each is parsed once."""
    fields = ["alloctres", "reqtres", "reqmem", *_CPUS, *_NODES]
    cpus, nodes = _reserved("cpu", _CPUS), _reserved("node", _NODES)
    memories = (slurm.amount(slurm.tres(name, "mem"), MIB) for name in ("alloctres", "reqtres"))
    sizes = (
        jobs.select(fields)
        .unique()
        .with_columns(
            nodes=nodes,
            cpu_request=cpus,
            memory_request=_first_positive(*memories, slurm.requested_memory(cpus, nodes)),
            gpu_request=_first_positive(slurm.gpus("alloctres"), slurm.gpus("reqtres")),
        )
    )
    return jobs.join(sizes, on=fields, nulls_equal=True, maintain_order="left")


def _run() -> dict[str, pl.Expr]:
    """When a job ran. Time for which it was suspended is taken off its end."""
    state, start, end = pl.col("state"), pl.col("start"), pl.col("end")
    elapsed_s, suspended_s = pl.coalesce("elapsed", "elapsedraw"), pl.col("suspended")
    elapsed, suspended = (pl.duration(seconds=s) for s in (elapsed_s, suspended_s.fill_null(0)))
    started = start.fill_null(pl.when(elapsed_s > 0).then(end - elapsed - suspended))
    ran = ~((state == "PENDING") | ((state == "CANCELLED") & (start == end))).fill_null(False)
    by_clock = pl.when(end - started >= suspended).then(end - suspended)
    # Elapsed shows suspensions that the dump does not, and stays right when the clocks change.
    slipped = (by_clock - started - elapsed).dt.total_seconds().abs() == HOUR
    by_elapsed = pl.when(ran, elapsed_s > 0, suspended_s.is_null() | slipped.fill_null(True))
    ended = pl.coalesce(by_elapsed.then(started + elapsed), by_clock, end)
    ended = ended.fill_null(started + elapsed)
    finished = pl.coalesce(~state.is_in(_UNFINISHED), end.is_not_null())
    return {"started": pl.when(ran).then(started), "ended": pl.when(finished).then(ended)}


def _jobs(rows: Rows) -> Batch:
    rows.frame = rows.frame.with_columns(pl.col("state").str.extract(r"^(\w+)"))
    rows.frame = rows.frame.with_columns(**_run())
    if rows.frame["eligible"].is_null().all():
        rows.notes.append("Without sacct's Eligible, the time that a job was held counts as wait.")
    rows.frame = _with_sizes(rows.frame)
    run_s = (pl.col("ended") - pl.col("started")).dt.total_seconds()
    return rows.finish(
        WORKLOADS,
        workload="jobid",
        submitted="submit",
        outcome=pl.when(pl.col("ended").is_not_null()).then("state"),
        suspended_s="suspended",
        tenant=pl.coalesce("user", "uid", "account"),
        owner="cluster",  # until `_name_runs` has used it
        name="jobname",
        category=pl.coalesce("partition", "qos"),
        allowed=pl.col("partition").str.replace_all(",", "|"),
        deployment=pl.col("jobid").str.extract(r"^(\d+)[_+]"),
        time_limit_s=_first_positive(pl.col("timelimit"), pl.col("timelimitraw") * MINUTE),
        cpu_mean=_first_positive(pl.col("totalcpu")) / _first_positive(run_s),
    )


def _array_ranges(jobs: pl.Series) -> list[str]:
    return jobs.filter(jobs.str.contains("_[", literal=True)).unique().to_list()


def _expand_arrays(jobs: pl.DataFrame) -> pl.DataFrame:
    """sacct folds an array's tasks that have not started into one row."""
    listed = {job: slurm.array_tasks(job) for job in _array_ranges(jobs["workload"])}
    counts = {job: sum(map(len, ranges)) for job, ranges in listed.items()}
    if sum(counts.get(job, 0) for job in jobs["workload"] if counts) > MAX_WAITING_TASKS:
        raise InputError(
            f"the log's job arrays hold over {MAX_WAITING_TASKS:,} tasks that have not started; "
            "leave the pending ones out with sacct's --state"
        )
    pairs = [
        (job, f"{job.partition('_')[0]}_{task}")
        for job, ranges in listed.items()
        for task in chain(*ranges)
    ]
    tasks = pl.DataFrame(pairs, {"workload": pl.String, "task": pl.String}, orient="row")
    joined = jobs.join(tasks, on="workload", how="left", maintain_order="left_right")
    return joined.with_columns(workload=pl.coalesce("task", "workload")).drop("task")


def _name_runs(jobs: pl.DataFrame) -> pl.DataFrame:
    """Numbers recur on other clusters and after a requeue. The latest run keeps the plain one."""
    job, submitted = pl.col("workload"), pl.col("submitted")
    if jobs["owner"].drop_nulls().n_unique() > 1:
        jobs = jobs.with_columns(
            workload=pl.concat_str("owner", job, separator="/", ignore_nulls=True)
        )
    earlier = submitted < submitted.max().over(job)
    dated = pl.format("{}@{}", job, submitted.dt.strftime("%Y-%m-%dT%H:%M:%S"))
    return jobs.with_columns(workload=pl.when(earlier).then(dated).otherwise(job)).drop("owner")


READER = Reader(
    "Slurm accounting, from sacct --parsable2 or --json",
    recognises,
    read,
    rank=-1,
    incremental=True,
)
