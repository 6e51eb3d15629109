"""What makes a row of an input table unusable, whatever its format."""

from collections.abc import Iterator
from functools import cache

import polars as pl

from slackwater.core.rates import is_rate
from slackwater.core.schema import Table
from slackwater.core.tables.inputs import AXES, HOSTS, MEASUREMENTS, READINGS, WORKLOADS

Fault = tuple[pl.Expr, str | pl.Expr, bool]
TOO_LARGE = "too large"
# Beyond any machine. The largest requests are of whole supercomputers, and a limit may mean none.
_MAX = {"cores": 1e8, "GPUs": 1e8, "bytes": 1e17, "bytes/s": 1e17, "s": 1e12}
_MAX_COUNTED = 10**9
_MAX_OF = {"cpu": 1e7, "cpu_max": 1e7, "memory_limit": 2.0**64, "cpu_counter": 1e30}


@cache
def rules_for(table: Table, present: tuple[str, ...]) -> tuple[list[Fault], pl.Expr]:
    """The rules for these columns, and one quick test of whether any row breaks any."""
    rules = list(_faults(table, present))
    return rules, pl.any_horizontal(False, *(where.any() for where, _, _ in rules))


def _faults(table: Table, present: tuple[str, ...]) -> Iterator[Fault]:
    """Each rule as the rows that break it, the reason, and whether they count as malformed."""
    for column in map(table.column, present):
        value = pl.col(column.name)
        if table is MEASUREMENTS and column.name == "value":
            yield value.is_null(), "there is no value", False
            stopped = (value == 0) & (is_rate(pl.col("unit")) if "unit" in present else False)
            yield (value <= 0) & ~stopped, "value is zero or less", True
            continue
        if column.required:
            yield value.is_null(), f"{column.name} is empty", True
        if column.kind in ("float", "int"):
            yield value < 0, f"{column.name} is negative", True
        if column.kind == "int":
            yield value > _MAX_COUNTED, f"{column.name} is beyond any count", True
        if column.kind == "float":
            most = _MAX_OF.get(column.name, _MAX.get(column.unit, 1e30))
            large = pl.lit(f"{TOO_LARGE} to be in {column.unit or 'any unit'}")
            cause = pl.when(value.is_infinite()).then(pl.lit("infinite")).otherwise(large)
            yield value > most, f"{column.name} is " + cause, True
    if "covered_s" in present:
        yield pl.col("covered_s") == 0, "it covers no time", False
    if table.name == READINGS.name:
        values = [name for name in present if name not in ("workload", "time", "part")]
        yield pl.all_horizontal(pl.col(values).is_null()), "there is no value", False
    if table.name == WORKLOADS.name:
        events = [name for name in ("submitted", "started", "ended") if name in present]
        for position, later in enumerate(events):
            for earlier in events[:position]:
                yield pl.col(later) < pl.col(earlier), f"{later} is before {earlier}", True
    if table is MEASUREMENTS:
        yield ~pl.col("axis").is_in(AXES), f"axis is not one of {', '.join(AXES)}", True
    if table is HOSTS:
        yield pl.col("cpu") == 0, "cpu is zero", True
