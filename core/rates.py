"""Which units of performance are rates, of which higher is better."""

import polars as pl

_TIME = r"(?:[nuµm]?s|m?secs?|(?:milli|micro|nano)?seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)"
_PER = r"(?: ?/ ?|[ _-]per[ _-])"
_RELATIVE = r"speed-?up|(?:relative|normali[sz]ed)[ _-](?:throughput|speed|performance|rate)"
_NAMED = r"[a-z]{1,4}ps|[kmgtp]?flops?/?s|rpm|tpmc?|qph|[kmg]?hz|ipc|score|rate|speed|bandwidth"
_RATE = rf"(?i)^(?:.*{_PER}{_TIME}(?:{_PER}.*)?|{_NAMED}|{_RELATIVE}|.*(?:through|good)put)$"
# These look like rates, but fewer are better: money or faults by the hour, and counts of steps.
_BURDEN = (
    rf"(?i)^(?:(?:[$€£]|usd|eur|gbp|cents?|dollars?|cost|j|joules?|k?wh|errors?|failures?|misses"
    rf"|faults?|timeouts?){_PER}.*|steps|hops|loops|drops|swaps|laps)$"
)


def is_rate(unit: pl.Expr) -> pl.Expr:
    """True for req/s, tokens_per_second, QPS or speedup; false for s, s/step or $/h."""
    unit = unit.cast(pl.String)
    return (unit.str.contains(_RATE) & ~unit.str.contains(_BURDEN)).fill_null(False)


def is_relative(unit: pl.Expr) -> pl.Expr:
    """Whether a rate is given as a multiple of the workload's usual one."""
    return unit.cast(pl.String).str.contains(f"(?i)^(?:{_RELATIVE})$").fill_null(False)


def names_a_rate(unit: str | None) -> bool:
    return bool(pl.select(is_rate(pl.lit(unit, pl.String))).item())
