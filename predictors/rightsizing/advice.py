"""Advice for a whole fleet: the winning method's sizes, passed through the rules."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.kubernetes import INJECTED, parse_container, pod_of
from slackwater.core.resources import DIVISIBLE
from slackwater.core.settings.rightsize import Override, RightsizeSettings
from slackwater.core.tables.advice import ADVICE
from slackwater.core.tables.inputs import NAMESPACE_LIMITS
from slackwater.core.units import DAY
from slackwater.predictors.demand.sizing import peak
from slackwater.predictors.rightsizing import history, rules
from slackwater.predictors.rightsizing.admission import Admission
from slackwater.predictors.rightsizing.backtest import candidates
from slackwater.predictors.rightsizing.methods import min_memory
from slackwater.predictors.rightsizing.parameters import PARAMS
from slackwater.predictors.rightsizing.usage import FleetUsage

_AMOUNTS = ["cpu_request", "cpu_limit", "memory_request", "memory_limit"]
_REASON = pl.Struct(dict.fromkeys(rules.Reason._fields, pl.Float64()) | {"code": pl.String()})
_WHY = dict.fromkeys(("reasons", "warnings", "unsafe"), pl.List(_REASON))


@dataclass(frozen=True)
class SizingContext:
    """What advice needs besides usage. `throttled` is by workload, `largest_host` by resource."""

    settings: RightsizeSettings
    memory_held: bool = True
    throttled: Mapping[str, float] = field(default_factory=dict)
    largest_host: Mapping[str, Any] = field(default_factory=dict)
    namespace_limits: pl.DataFrame = field(default_factory=NAMESPACE_LIMITS.empty)


def advise_fleet(usage: FleetUsage, method: str, context: SizingContext) -> pl.DataFrame:
    """Rows of `advice` for one resource, with `reasons` and `warnings` in place of the text."""
    past = _from_history(usage, candidates(usage)[method], context)
    admission, settings = Admission(context.namespace_limits, usage.resource), context.settings
    rows: list[dict[str, Any]] = []
    cases, advised, containers = [], [], {}
    for row, today in enumerate(_today(usage.fleet, usage.alive).iter_rows(named=True)):
        if not usage.silence.known[row]:
            continue
        container, own = parse_container(today["workload"]), past[usage.unit[row]]
        case = rules.WorkloadUsage(
            usage.resource,
            today[f"{usage.resource}_request"],
            today[f"{usage.resource}_limit"],
            autoscaled=usage.resource in (today["autoscaled"] or "").lower().split("|"),
            guaranteed=today["guaranteed"],
            held=context.memory_held or usage.resource == "cpu",
            limits_known=today["limits_known"],
            largest_host=context.largest_host.get(usage.resource),
            normalised=usage.normalised,
            container_type=today["container_type"],
            injected=bool(container and container.name in INJECTED and today["has_company"]),
            bounds=admission.bounds(container.controller) if container else rules.UNBOUNDED,
            **own | {"seems_autoscaled": own["seems_autoscaled"] and not today["autoscaled"]},
        )
        override = _override(settings, today["workload"], today["owner"])
        if container:
            containers[len(rows)] = container
        cases.append(case)
        advised.append(rules.advise(case, override, settings.lower_limits, settings.min_change))
        rows.append(
            {name: today[name] for name in ("workload", "owner", "alive", "container_type")}
        )
    admitted = admission.admitted([(own, cases[n], advised[n]) for n, own in containers.items()])
    for number, advice in zip(containers, admitted, strict=True):
        advised[number] = advice
    for known, case, advice in zip(rows, cases, advised, strict=True):
        known |= {
            name: getattr(case, name) for name in ("resource", "current", "current_limit", "peak")
        }
        known |= vars(advice) | {
            name: [each._asdict() for each in getattr(advice, name)] for name in _WHY
        }
    frame = pl.DataFrame(rows, {**ADVICE.schema, **_WHY}, strict=False)  # amounts may be integers
    return _with_savings(frame.drop("reason", "warning"))


def unmatched_overrides(settings: RightsizeSettings, advice: pl.DataFrame) -> list[str]:
    names = {*advice["workload"], *advice["owner"].drop_nulls()}
    return [p for p in settings.overrides if not any(fnmatchcase(name, p) for name in names)]


def _override(settings: RightsizeSettings, *names: str | None) -> Override:
    """Every pattern that matches applies, and a later one wins."""
    chosen: dict[str, Any] = {}
    for pattern, override in settings.overrides.items():
        if any(name and fnmatchcase(name, pattern) for name in names):
            chosen |= override.model_dump(exclude_none=True)
    return Override.model_construct(**chosen)


def _today(fleet: Fleet, alive: np.ndarray) -> pl.DataFrame:
    """Each workload's settings now. Kubernetes reports them at every step, so absent is unset."""
    newest = fleet.changes.unique("workload", keep="last")
    known = fleet.attributes.join(newest, "workload", "left", suffix="_now", maintain_order="left")
    known = known.with_columns(
        container=pl.Series([parse_container(name) is not None for name in fleet.names]),
        pod=pl.Series([pod_of(name) for name in fleet.names]),
        alive=alive,
        has_company=pl.Series([pod_of(name) for name in fleet.names]).is_duplicated(),
    )
    amounts = known.with_columns(
        pl.when("container").then(f"{name}_now").otherwise(name).alias(name)
        for name in (*_AMOUNTS, "autoscaled")
    ).with_columns(pl.col(_AMOUNTS).replace(0, None))
    equal = [pl.col(f"{name}_request") == pl.col(f"{name}_limit") for name in DIVISIBLE]
    equal_here = pl.all_horizontal(equal).fill_null(False)
    # A container without requests may be an init container, whose own were not scraped.
    ignored = pl.col("cpu_request").is_null() & pl.col("memory_request").is_null()
    return amounts.with_columns(
        guaranteed=equal_here & (equal_here | ignored | ~pl.col("alive")).all().over("pod"),
        limits_known=pl.col("container") | pl.col("memory_limit").is_not_null().any(),
    )


def _from_history(
    usage: FleetUsage, sizes: np.ndarray, context: SizingContext
) -> list[dict[str, Any]]:
    """For each unit, the fields of a `WorkloadUsage` that come from its history."""
    peaks, (rise, level) = np.nan_to_num(usage.largest(peak(usage.days))), history.growth(usage)
    (brief, timed), floors = history.brief(usage), dict[int, rules.Reason]()
    roomy = rules.LIMIT_OVER_PEAK[usage.resource] * peaks
    if usage.resource == "memory":
        killed_at = usage.largest(peak(_wanted_at_kills(usage)))
        least = np.fmax(min_memory(usage), PARAMS.margin_after_kill * killed_at)
        soon = usage.rounded(level + PARAMS.urgent_days * rise) * (rise > 0) * usage.known
        more = {"killed_at": killed_at, "soon": soon}
    else:
        cpu, grown = history.cpu_floors(usage), (level + PARAMS.growth_days * rise) * (rise > 0)
        least, brief = cpu.mean, brief & ~timed
        roomy = np.maximum(np.maximum(roomy, grown), PARAMS.min_cpu_limit * (not usage.normalised))
        amounts = usage.rounded(np.maximum(cpu.level, grown))
        for unit in np.flatnonzero(amounts > usage.rounded(least)).tolist():
            code = "cpu growing" if grown[unit] > cpu.level[unit] else str(cpu.why[unit])
            floors[unit] = rules.Reason(code, float(amounts[unit]))
        shares = np.array([context.throttled.get(name, 0.0) for name in usage.fleet.names])
        more = {"throttled": np.nan_to_num(usage.largest(shares)), "mean": np.nan_to_num(cpu.mean)}
    floors |= dict.fromkeys(np.flatnonzero(brief).tolist(), rules.Reason("brief"))
    least = usage.rounded(np.nan_to_num(least))
    sizes = np.maximum(usage.rounded(sizes), least)
    columns = {
        "peak": peaks,
        "age_s": usage.age_s,
        "size": np.where(usage.known, sizes, np.nan),
        "least": least,
        "roomy_limit": usage.rounded(np.fmax(roomy, least)),
        "rise": rise * usage.known,
        "seems_autoscaled": history.seems_autoscaled(usage),
    }
    units = pl.DataFrame(columns | more).fill_nan(None).to_dicts()
    bases = enumerate(_bases(usage, sizes, peaks))
    return [units[unit] | {"basis": basis, "floor": floors.get(unit)} for unit, basis in bases]


def _wanted_at_kills(usage: FleetUsage) -> np.ndarray:
    """Workloads x days: the limit that killed it or, under none, its request or peak."""
    limits = usage.at_kills("memory_limit")
    return np.where(limits == 0, np.fmax(usage.at_kills("memory_request"), usage.days), limits)


def _bases(usage: FleetUsage, sizes: np.ndarray, peaks: np.ndarray) -> Iterator[rules.Reason]:
    """How each size stands to its unit's history."""
    if usage.resource == "memory":
        for size, highest, age_s in zip(sizes, peaks, usage.age_s, strict=True):
            yield rules.Reason("above peak", highest, size - highest, span_s=age_s)
        return
    covered = np.count_nonzero(usage.recent <= sizes[usage.unit, None].astype(np.float32), axis=1)
    shares = usage.summed(covered) / np.maximum(usage.summed(usage.readings), 1)
    for share, highest, age_s in zip(shares, peaks, usage.age_s, strict=True):
        yield rules.Reason(
            "covers", highest, share=share, span_s=min(age_s, PARAMS.recent_days * DAY)
        )


def _with_savings(rows: pl.DataFrame) -> pl.DataFrame:
    current, request = pl.col("current"), pl.col("request")
    action = (
        pl.when(request.eq_missing(current))
        .then(pl.lit("keep"))
        .when(current.is_null())
        .then(pl.lit("set"))
        .when(request < current)
        .then(pl.lit("lower"))
        .otherwise(pl.lit("raise"))
    )
    return rows.with_columns(
        saving=pl.when("alive").then((current.fill_null(0) - request).round(6)), action=action
    )
