"""Slurm's ways of writing durations, sizes, trackable resources and array ranges."""

import re

import polars as pl

from slackwater.core.units import DAY, HOUR, MIB, MINUTE

MAX_ARRAY_TASKS = 100_000
_POWERS = {letter: 1024.0 ** (power + 1) for power, letter in enumerate("KMGTP")}
_PER_CPU_FLAG = 2**31 * MIB  # some releases leak this bit of the request into its number
_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?")


def duration(text: pl.Expr) -> pl.Expr:
    """Seconds in [days-][hours:]minutes:seconds."""
    parts = text.str.extract_groups(r"(?-u)^(?:(?:(\d+)-)?(\d+):)?(\d+):(\d\d(?:\.\d+)?)$").struct
    days, hours, minutes, seconds = (parts[at].cast(pl.Float64) for at in range(4))
    return days.fill_null(0) * DAY + hours.fill_null(0) * HOUR + minutes * MINUTE + seconds


def amount(text: pl.Expr, bare: float = 1.0) -> pl.Expr:
    """A number such as 12, 1.5K or 62.50G, or the low end of 2-4. `bare` is the default unit."""
    parts = text.str.extract_groups(r"^(\d+(?:\.\d+)?)([KMGTP]?)(?:[nc?]|-\d+K?)?$").struct
    return parts[0].cast(pl.Float64, strict=False) * parts[1].replace_strict(_POWERS, default=bare)


def tres(column: str, resource: str) -> pl.Expr:
    """One resource's text in a list such as cpu=8,mem=24G."""
    return pl.col(column).str.extract(f"(?:^|,){resource}=([^,]+)")


def gpus(column: str) -> pl.Expr:
    """The total, or else the sum over the models named."""
    by_model = pl.col(column).str.extract_all(r"gres/gpu:[^=,]+=\d+")
    counts = by_model.list.eval(pl.element().str.extract(r"(\d+)$").cast(pl.Float64, strict=False))
    return amount(tres(column, "gres/gpu")).fill_null(counts.list.sum())


def requested_memory(cpus: pl.Expr, nodes: pl.Expr) -> pl.Expr:
    """ReqMem in bytes for the whole job: it ends in c if for each CPU, and n if for each node."""
    text = pl.col("reqmem")
    size = amount(text, MIB)
    return (
        pl.when(size >= _PER_CPU_FLAG)
        .then((size - _PER_CPU_FLAG) * cpus)
        .when(text.str.ends_with("c"))
        .then(size * cpus)
        .when(text.str.ends_with("n"))
        .then(size * nodes.fill_null(1))
        .otherwise(size)
    )


def array_tasks(job: str) -> list[range]:
    """The tasks in 12_[1-5:2,9%4]; none if the list is cut short or past the limit."""
    listed = job.partition("_[")[2]
    items = [
        _RANGE.fullmatch(item) for item in listed.removesuffix("]").partition("%")[0].split(",")
    ]
    ranges = [range(int(m[1]), int(m[2] or m[1]) + 1, int(m[3] or 1)) for m in items if m]
    if not job.endswith("]") or not all(items) or sum(map(len, ranges)) > MAX_ARRAY_TASKS:
        return []
    return [tasks for tasks in ranges if tasks]
