"""`sacct --json` as the fields of `sacct --parsable2`. It appeared in Slurm 21.08."""

import json
import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from slackwater.core.errors import InputError
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.rows import Rows

_NO_VAL = 0xFFFFFFFE  # Slurm's mark for a number that is not set; the next one is for infinity
_TIMES = {"submit": "submission", "eligible": "eligible", "start": "start", "end": "end"}
_LABELS = ("cluster", "user", "account", "partition", "qos")


class _Job(dict[str, str | None]):
    """A job's fields, as text."""


def recognises(file: SourceFile, first_lines: Sequence[str]) -> bool:
    if not "".join(first_lines).lstrip().startswith("{"):
        return False
    head = file.head()
    return bool(re.search(rb'"jobs"\s*:\s*\[', head) and re.search(rb'"submission"\s*:', head))


def rows(file: SourceFile) -> Rows:
    """A row for each job. Its `line` is its place in the list."""
    try:
        with file.open() as stream:
            text = stream.read().decode("utf-8-sig", "replace")
        jobs = json.loads(text, object_hook=_shrink)["jobs"]
    except json.JSONDecodeError as error:
        cause = f"it is not one whole JSON document ({error.msg}); give each dump a file of its own"
        raise InputError.at(file.name, cause, error.lineno) from None
    except (
        KeyError,
        TypeError,
        AttributeError,
        IndexError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = f"it is not laid out as sacct --json is ({error!r}); use sacct --parsable2"
        raise InputError.at(file.name, cause) from None
    if not isinstance(jobs, list) or not jobs or not all(isinstance(job, _Job) for job in jobs):
        raise InputError.at(file.name, "each of its jobs needs a job_id and a time of submission")
    frame = pl.DataFrame(jobs, dict.fromkeys(jobs[0], pl.String))
    return Rows(file.name, frame.with_row_index("line", 1))


def _shrink(found: dict[str, Any]) -> Any:
    """Jobs are cut down as soon as they are parsed, since their steps are most of a dump."""
    if "infinite" in found:  # how a number is written since Slurm 23.02
        return found.get("number") if found.get("set", True) and not found["infinite"] else None
    return _fields(found) if "job_id" in found and "time" in found else found


def _fields(job: dict[str, Any]) -> _Job:
    time, state, tres = job["time"], job["state"]["current"], job.get("tres", {})
    # Slurm 22.05 leaves a job's CPU time at zero, and gives it for the steps alone.
    cpu_s = _cpu_s(time) or sum(_cpu_s(step["time"]) for step in job.get("steps") or ())
    fields = {
        "jobid": _job_id(job),
        "jobname": job.get("name"),
        "state": state[0] if isinstance(state, list) else state,
        **{name: job.get(name) for name in _LABELS},
        **{ours: _number(time.get(theirs)) or None for ours, theirs in _TIMES.items()},
        "elapsedraw": _number(time.get("elapsed")),
        "suspended": _duration(_number(time.get("suspended")) or 0),
        "timelimitraw": _number(time.get("limit")),
        "totalcpu": _duration(cpu_s),
        "alloctres": _tres(tres.get("allocated")),
        "reqtres": _tres(tres.get("requested")),
    }
    return _Job({name: None if value is None else str(value) for name, value in fields.items()})


def _number(value: Any) -> Any:
    return None if value is None or value >= _NO_VAL else value


def _cpu_s(time: dict[str, Any]) -> float:
    total = time.get("total", {})
    return total.get("seconds", 0) + total.get("microseconds", 0) / 1e6


def _duration(seconds: float) -> str:
    return f"{seconds // 60:.0f}:{seconds % 60:09.6f}"


def _tres(resources: list[dict[str, Any]] | None) -> str:
    return ",".join(
        f"{'/'.join(filter(None, (each['type'], each.get('name'))))}={each['count']}"
        for each in resources or ()
    )


def _job_id(job: dict[str, Any]) -> str:
    """As sacct prints it: 12, an array's 12_3 or 12_[4-9], or a heterogeneous job's 12+0."""
    array, parts = job.get("array", {}), job.get("het", {})
    if array.get("job_id") and array.get("task"):
        return f"{array['job_id']}_[{_task_list(str(array['task']))}]"
    if array.get("job_id") and _number(array.get("task_id")) is not None:
        return f"{array['job_id']}_{array['task_id']}"
    if parts.get("job_id") and _number(parts.get("job_offset")) is not None:
        return f"{parts['job_id']}+{parts['job_offset']}"
    return str(job["job_id"])


def _task_list(tasks: str) -> str:
    """The database keeps the tasks that have not started as a bit mask."""
    if not re.fullmatch("0x[0-9A-Fa-f]+", tasks):
        return tasks
    bits = f"{int(tasks, 16):b}"[::-1]
    return ",".join(f"{run.start()}-{run.end() - 1}" for run in re.finditer("1+", bits))
