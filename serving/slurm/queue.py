"""Slurm's jobs as squeue and sacct list them, in the columns of `workloads`."""

import os
import secrets
import subprocess
from collections.abc import Sequence

import polars as pl

from slackwater.core.errors import SlackwaterError
from slackwater.core.units import MIB
from slackwater.serving.bodies import MAX_TEXT
from slackwater.warehouse.sources import _sacct_fields as slurm

JOB_ID = r"^[0-9]+([_+][0-9]+)?$"
TIMEOUT_S = 120
# Our name for each field, then squeue's and sacct's. squeue's one list is the request, at first.
_FIELDS = (
    ("workload", "JobArrayID", "JobID"),
    ("tenant", "UserName", "User"),
    ("account", "Account", "Account"),
    ("category", "Partition", "Partition"),
    ("qos", "QOS", "QOS"),
    ("name", "Name", "JobName"),
    ("state", "State", "State"),
    ("submitted", "SubmitTime", "Submit"),
    ("eligible", "EligibleTime", "Eligible"),
    ("started", "StartTime", "Start"),
    ("ended", "EndTime", "End"),
    ("limit", "TimeLimit", "Timelimit"),
    ("asked", "tres-alloc", "ReqTRES"),
    ("given", "tres-alloc", "AllocTRES"),
)
_NAMES, _SQUEUE, _SACCT = zip(*_FIELDS, strict=True)
_FINISHED = (
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "OUT_OF_MEMORY"),
    *("PREEMPTED", "BOOT_FAIL", "DEADLINE", "REVOKED", "REQUEUED"),
)


class SlurmError(SlackwaterError):
    """squeue or sacct failed."""


def current_jobs() -> pl.DataFrame:
    """Those that slurmctld holds, which includes those that ended in the last minutes."""
    mark = _new_mark()
    fields = ",".join(f"{name}:0{mark}" for name in _SQUEUE)
    return parse(_run(["squeue", "-h", "--all", "--array", "--states=all", "-O", fields]), mark)


def recent_jobs(span_s: float) -> pl.DataFrame:
    mark = _new_mark()
    chosen = ["--allusers", "--allocations", "--duplicates", f"--starttime=now-{span_s:.0f}"]
    form = ["--noheader", "--parsable", f"--delimiter={mark}", f"--format={','.join(_SACCT)}"]
    return parse(_run(["sacct", *chosen, *form]), mark)


def _new_mark() -> str:
    """A separator that no job's name can hold, as nobody knew it beforehand."""
    return f"@{secrets.token_hex(6)}@"


def _run(command: Sequence[str]) -> str:
    # An operator's own SQUEUE_USERS or the like would hide jobs, which would then count as lost.
    plain = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SACCT_"))}
    try:
        done = subprocess.run(
            command, capture_output=True, timeout=TIMEOUT_S, env=plain | {"SLURM_TIME_FORMAT": "%s"}
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SlurmError(f"{command[0]} cannot be run ({type(error).__name__})") from None
    if done.returncode:
        raise SlurmError(f"{command[0]}: {done.stderr.decode(errors='replace').strip()[:300]}")
    return done.stdout.decode(errors="replace")


def parse(text: str, mark: str) -> pl.DataFrame:
    """Times are epoch seconds, and empty unless they have come; Slurm also prints expected ones."""
    cells, width = text.split(mark)[:-1], len(_NAMES)
    if len(cells) % width or (text.strip() and not cells):
        raise SlurmError("Slurm's list of jobs is not in the form that was asked for")
    columns = {name: cells[at::width] for at, name in enumerate(_NAMES)}
    jobs = pl.DataFrame(columns, dict.fromkeys(_NAMES, pl.String)).with_columns(
        pl.all().str.strip_chars().replace(["", "(null)"], None)
    )
    jobs = jobs.with_columns(
        pl.col("submitted", "eligible", "started", "ended").cast(pl.Float64, strict=False),
        pl.col("state").str.extract(r"^(\w+)"),
    )
    state, started, ended = pl.col("state"), pl.col("started"), pl.col("ended")
    finished = state.is_in(_FINISHED) & ended.is_not_null()
    never_ran = state.is_in(["CANCELLED", "DEADLINE"]) & (started == ended)
    ran = (finished & ~never_ran) | state.is_in(["RUNNING", "SUSPENDED", "CONFIGURING"])

    def size(resource: str, bare: float = 1) -> pl.Expr:
        amounts = (slurm.amount(slurm.tres(name, resource), bare) for name in ("given", "asked"))
        return pl.coalesce(pl.when(amount > 0).then(amount) for amount in amounts)

    return jobs.filter(pl.col("workload").str.contains(JOB_ID), pl.col("submitted") > 0).select(
        *("workload", "tenant", "account", "category", "qos", "submitted", "eligible"),
        name=pl.col("name").str.head(MAX_TEXT),
        started=pl.when(ran).then(started),
        ended=pl.when(finished).then(ended),
        outcome=pl.when(finished).then(state),
        allowed=pl.col("category").str.replace_all(",", "|"),
        deployment=pl.col("workload").str.extract(r"^(\d+)[_+]"),
        time_limit_s=slurm.duration(pl.col("limit")),
        nodes=size("node").cast(pl.Int64),
        cpu_request=size("cpu"),
        memory_request=size("mem", MIB),
        gpu_request=pl.max_horizontal(slurm.gpus("given"), slurm.gpus("asked")).replace(0, None),
    )
