"""Whether amounts can be in cores and bytes, judged by requests, hosts and common sense.

Only columns of users' tables that state no unit are judged, so stating one settles any doubt.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.tables.inputs import HOSTS, READINGS, WORKLOADS
from slackwater.core.units import GIB, HOUR, KIB, MIB, TIB, format_bytes
from slackwater.warehouse.ingest.intake import Intake
from slackwater.warehouse.ingest.samples import Ordered

_ENOUGH_ROWS = 100_000
_ENOUGH_WORKLOADS = 20
_MIN_CORES = 5e-4
_SIZES = {"KiB": KIB, "MiB": MIB, "GiB": GIB}
_MILLICORES = ("millicores",)
_SCALED_CPU = ("millicores", "percent", "percent-of-core")
_AMOUNTS = [column.name for column in READINGS.columns if column.unit in ("cores", "bytes")]
_AMOUNTS += ["cpu_counter"]
_COUNTER_HEADING = re.compile(r"(?i)total|sec|time|count|jiff|tick|cumul")


@dataclass(frozen=True)
class Doubt:
    """`units` are the likely ones, and `cause` says what else it may be."""

    column: str
    evidence: str
    units: tuple[str, ...] = ()
    cause: str = ""
    origin: int | None = None
    # The unit that it was read in, if not the column's own.
    assumed: str | None = None


def check_units(intake: Intake, known_hosts: pl.DataFrame, files: Mapping[int, str]) -> None:
    """Refuse the first amount that is implausible. `files` names the origins."""
    if not intake.unstated or intake.facts.get("normalised"):
        return
    strict = [origin for origin, name in files.items() if name in intake.strict]
    jobs, hosts = (
        pl.concat([table.empty(), *intake.tables.get(table.name, ())], how="diagonal")
        for table in (WORKLOADS, HOSTS)
    )
    every_host = hosts if len(hosts) else known_hosts
    _, cpu_heading = intake.unstated.get((READINGS.name, "cpu"), ("", ""))
    doubts = {
        HOSTS: _of_hosts(hosts),
        WORKLOADS: _of_jobs(jobs, every_host),
        READINGS: _of_readings(_some_readings(intake, strict), jobs, every_host, cpu_heading),
    }
    for table, found in doubts.items():
        for doubt in found:
            if place := intake.unstated.get((table.name, doubt.column)):
                file, heading = files.get(doubt.origin or -1, place[0]), place[1]
                raise InputError.at(file, _explain(doubt, heading, table.column(doubt.column).unit))


def _explain(doubt: Doubt, heading: str, unit: str) -> str:
    option = f"--columns {doubt.column}={heading}"
    unit = doubt.assumed or unit
    cause = doubt.cause or f"it is likely in {' or '.join(doubt.units)}"
    cause += "".join(f", so give {option}:{likely}" for likely in doubt.units[:1])
    return f"{doubt.column} {doubt.evidence}; {cause}. If it is in {unit}, give {option}:{unit}"


def _some_readings(intake: Intake, origins: list[int]) -> pl.DataFrame:
    """Whole series, enough to show what is usual."""
    parts = [
        READINGS.empty().select(*READINGS.key, *(pl.lit(0.0).alias(n) for n in _AMOUNTS)).clear()
    ]
    for bucket in intake.readings.buckets() if origins else ():
        wanted = (name for name in ("workload", "time", "origin", *_AMOUNTS) if name in bucket)
        parts.append(bucket.select(wanted).filter(pl.col("origin").is_in(origins)))
        if sum(map(len, parts)) >= _ENOUGH_ROWS and _count_workloads(parts) >= _ENOUGH_WORKLOADS:
            break
    return pl.concat(parts, how="diagonal")


def _count_workloads(parts: list[pl.DataFrame]) -> int:
    return sum(part["workload"].n_unique() for part in parts)


def _usual(amounts: pl.Series, quantile: float = 0.5) -> float:
    """NaN, which passes every test, if there are none above zero."""
    return amounts.filter(amounts > 0).quantile(quantile, "lower") or float("nan")


def _likely_sizes(amount: float, most: float = 2 * TIB) -> tuple[str, ...]:
    fitting = [name for name, size in _SIZES.items() if 32 * MIB <= amount * size <= most]
    return tuple(fitting or ["GiB" if amount < KIB else "KiB"])


def _tiny_memory(rows: pl.DataFrame, name: str, most: float = 2 * TIB) -> Iterator[Doubt]:
    """File by file, since one of a folder may differ from the rest."""
    if rows[name].count():
        highest = rows.group_by("origin").agg(pl.col(name).max()).sort("origin")
        for origin, amount in highest.filter(pl.col(name).is_between(0, MIB, "none")).rows():
            evidence = f"is at most {amount:,.6g} bytes, which is too little for any program"
            yield Doubt(name, evidence, _likely_sizes(amount, most), origin=origin)


def _of_hosts(hosts: pl.DataFrame) -> Iterator[Doubt]:
    cores, memory = _usual(hosts["cpu"]), _usual(hosts["memory"])
    yield from _tiny_memory(hosts, "memory", 64 * TIB)
    # A single host may be a whole machine's pool of processors.
    if cores >= 900 and (len(hosts) > 2 or memory < 64 * MIB * cores):
        yield Doubt("cpu", f"is {cores:,.0f} cores on a usual host", _MILLICORES)
    if memory < 32 * MIB * cores:
        evidence = f"is {format_bytes(memory)} on a usual host of {cores:g} cores"
        yield Doubt("memory", evidence, _likely_sizes(memory, 64 * TIB))


def _of_requests(rows: pl.DataFrame, capacity: pl.DataFrame) -> Iterator[Doubt]:
    """`capacity` has what the largest request could be given."""
    cores, memory = _usual(rows["cpu_request"]), _usual(rows["memory_request"])
    yield from _tiny_memory(rows, "memory_request")
    asked = rows["cpu_request"].filter(rows["cpu_request"] > 0)
    is_round = len(asked) > 3 and (asked % 50 == 0).sum() > 0.95 * len(asked)
    if cores > 4 * _usual(capacity["cpu"], 1) and cores >= 50:
        evidence = f"is usually {cores:,.6g} cores, far more than the hosts have"
        yield Doubt("cpu_request", evidence, _MILLICORES)
    if cores >= 50 and memory < 16 * MIB * cores and (is_round or memory < 4 * MIB * cores):
        evidence = f"is usually {cores:,.6g} cores, beside {format_bytes(memory)} of memory"
        yield Doubt("cpu_request", evidence, _MILLICORES)
    if cores >= 100 and is_round and asked.n_unique() > 1 and capacity["cpu"].max() is None:
        yield Doubt("cpu_request", f"is usually {cores:,.6g} cores, in round hundreds", _MILLICORES)


def _of_jobs(jobs: pl.DataFrame, hosts: pl.DataFrame) -> Iterator[Doubt]:
    if jobs.is_empty():
        return
    yield from _of_requests(jobs, hosts.select(pl.when(pl.len() > 0).then(pl.sum("cpu"))))
    used = _usual(jobs["cpu_mean"] / jobs["cpu_request"])
    if used > 8:
        yield Doubt("cpu_mean", f"is usually {used:,.0f} times the request", _SCALED_CPU)


def _of_readings(
    rows: pl.DataFrame, jobs: pl.DataFrame, hosts: pl.DataFrame, cpu_heading: str
) -> Iterator[Doubt]:
    if rows.is_empty():
        return
    rows = Ordered.sort(rows).frame
    cpu, rise = pl.col("cpu").drop_nulls(), pl.col("cpu").drop_nulls().diff()
    workloads = rows.group_by("workload").agg(
        pl.col("cpu_request", "memory_request", "cpu_limit", "memory_limit", "origin").max(),
        pl.col("memory", "memory_max").max(),
        pl.col("cpu", "cpu_max").median(),
        peak=cpu.max(),
        rise=rise.median(),
        readings=cpu.len(),
        counts=(cpu.len() > 5) & ((rise < 0).mean() <= 0.05) & ((rise > 0).mean() > 0.5),
        gap_s=pl.col("time").dt.epoch("s").diff().median(),
    )
    if len(jobs):
        stated = jobs.select("workload", "cpu_request", "memory_request").unique("workload")
        workloads = workloads.update(stated, on="workload")
    yield from _processor_numbers(rows)
    yield from _counter(workloads, hosts, cpu_heading)
    yield from _counter_rate(rows)
    for name in ("memory", "memory_max"):
        yield from _memory_use(workloads, name)
    yield from _tiny_memory(workloads, "memory_limit")
    for name in ("cpu", "cpu_max"):
        whole = bool((rows[name] % 1 == 0).all())
        yield from _cpu_use(workloads, name, hosts, whole=whole)
    yield from _of_requests(workloads, hosts)
    for name in ("cpu_request", "cpu_limit"):
        share = _usual(workloads["peak"] / workloads[name], 1)
        if share < 0.01 and _usual(workloads[name]) >= 100:
            evidence = f"is usually {_usual(workloads[name]):,.6g} cores, and under 1% is ever used"
            yield Doubt(name, evidence, _MILLICORES)


def _processor_numbers(rows: pl.DataFrame) -> Iterator[Doubt]:
    """As in the output of sar and mpstat, where each moment has a row for each processor."""
    first = rows.filter(workload=rows["workload"][0], time=rows["time"][0])["cpu"]
    if len(first) > 1 and first.sort().to_list() == [*range(len(first))]:
        cause = (
            "it numbers the processors, so name the column of their use and add them up, as in "
            "--columns cpu=%user:percent-of-core,sum=CPU"
        )
        yield Doubt("cpu", f"counts from 0 to {len(first) - 1} at one moment", cause=cause)


def _counter(workloads: pl.DataFrame, hosts: pl.DataFrame, heading: str) -> Iterator[Doubt]:
    # Demand that only grows does so far more slowly than the counter of an idle container.
    rising = workloads.filter("counts", pl.col("rise") > _MIN_CORES * pl.col("gap_s"))
    peak, size = _usual(rising["peak"]), _usual(hosts["cpu"], 1)
    beyond = peak > 256 or peak > size or _usual(rising["peak"] / rising["cpu_request"]) > 8
    # One workload may well grow steadily for a while, but several do not for long.
    together = len(rising) > 2 and peak > 16 and _usual(rising["readings"]) >= 48
    if 2 * len(rising) > workloads["cpu"].count() and (
        beyond or together or _COUNTER_HEADING.search(heading)
    ):
        evidence = f"only rises, to {peak:,.0f} cores"
        yield Doubt("cpu", evidence, ("counter",), "it is likely a counter of CPU seconds")


def _counter_rate(rows: pl.DataFrame) -> Iterator[Doubt]:
    seconds = pl.col("time").dt.epoch("ms").diff() / 1000
    rates = (pl.col("cpu_counter").diff() / seconds).filter(
        pl.col("workload") == pl.col("workload").shift()
    )
    if (cores := _usual(rows.select(rates).to_series())) > 256:
        unit = "counter-ns" if cores > 1e7 else "counter-us" if cores > 1e4 else "counter-ms"
        yield Doubt("cpu", f"usually rises by {cores:,.0f} a second", (unit,), assumed="counter-s")


def _memory_use(workloads: pl.DataFrame, name: str) -> Iterator[Doubt]:
    used, asked = _usual(workloads[name]), _usual(workloads["memory_request"])
    shares = workloads[name] / workloads["memory_request"]
    yield from _tiny_memory(workloads, name, 2 * asked if asked > MIB else 2 * TIB)
    if _usual(shares, 0.9) < 1.5 / KIB:
        evidence = f"peaks at {format_bytes(used)}, beside requests of {format_bytes(asked)}"
        yield Doubt(name, evidence, _likely_sizes(used, 2 * asked))
    if _usual(shares, 0.1) > 50:
        evidence = f"is {format_bytes(asked)}, beside use of {format_bytes(used)}"
        yield Doubt("memory_request", evidence, _likely_sizes(asked))


def _cpu_use(
    workloads: pl.DataFrame, name: str, hosts: pl.DataFrame, *, whole: bool
) -> Iterator[Doubt]:
    used, lower = _usual(workloads[name]), _usual(workloads[name], 0.25)
    memory, size = _usual(workloads["memory"]), _usual(hosts["cpu"], 1)
    over = _usual(workloads[name] / workloads["cpu_request"])
    said = f"is usually {used:,.6g} cores"
    units = _SCALED_CPU if _usual(workloads["peak"], 1) <= 100 else _SCALED_CPU[::2]
    if over > 4 and used > 8:
        yield Doubt(name, f"{said}, {over:,.0f} times the request", units)
    if used > 2 * size:
        yield Doubt(name, f"{said}, and the largest host has {size:g}", units)
    if used >= 8 and MIB <= memory < 32 * MIB * used:
        yield Doubt(name, f"{said}, beside {format_bytes(memory)} of memory", units)
    # Hourly series are often totals of whole fleets, which may be of any size.
    unsized = hosts.is_empty() and not workloads["cpu_request"].count()
    if unsized and _usual(workloads["gap_s"]) < HOUR:
        count = workloads[name].count()
        if (count > 3 and lower > 128) or (count >= 8 and whole and used >= 24):
            yield Doubt(name, f"{said} for each workload", units)
