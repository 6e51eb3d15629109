"""From a size to advice that is safe to apply, for one workload and resource."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from slackwater.core.kubernetes import INIT, UNLISTED
from slackwater.core.settings.rightsize import Override
from slackwater.predictors.rightsizing.parameters import PARAMS
from slackwater.predictors.rightsizing.usage import GRAIN_AND_FLOOR

LIMIT_OVER_PEAK = {"cpu": PARAMS.cpu_limit_over_peak, "memory": PARAMS.memory_limit_over_peak}
LEAST_CHANGE = {"cpu": PARAMS.least_cpu_change, "memory": PARAMS.least_memory_change}


class Reason(NamedTuple):
    """Why advice is as it is, or a warning. `reports.text.advice` has a sentence for each code."""

    code: str
    amount: float | None = None
    margin: float | None = None
    share: float | None = None
    span_s: float | None = None


class Bounds(NamedTuple):
    """Of a LimitRange: on requests and limits, and on the limit over the request."""

    min: float | None = None
    max: float | None = None
    ratio: float | None = None


UNBOUNDED = Bounds()


@dataclass(frozen=True)
class WorkloadUsage:
    """What is known of one workload's resource. Amounts are rounded, and None if there is none."""

    resource: str
    current: float | None
    current_limit: float | None
    peak: float
    age_s: float
    # What the method advises, and why; None without enough history.
    size: float | None
    basis: Reason
    # The least that is safe, whatever the history's length, and a limit well clear of the peak.
    least: float
    roomy_limit: float
    # The most that it is known to have wanted when it was killed for lack of memory.
    killed_at: float | None = None
    throttled: float = 0.0
    # Why it may not be cut below an amount, or at all if there is no amount.
    floor: Reason | None = None
    mean: float = 0.0
    # Its steady rise a day, and the size that it will need soon.
    rise: float = 0.0
    soon: float = 0.0
    autoscaled: bool = False
    seems_autoscaled: bool = False
    container_type: str | None = None
    injected: bool = False
    bounds: Bounds = UNBOUNDED
    guaranteed: bool = False
    # Readings are the memory really held; an absent limit means that there is none.
    held: bool = True
    limits_known: bool = True
    largest_host: float | None = None
    normalised: bool = False


@dataclass(frozen=True)
class Advice:
    request: float | None
    limit: float | None
    reasons: tuple[Reason, ...]
    warnings: tuple[Reason, ...] = ()
    # What is wrong with today's request.
    unsafe: tuple[Reason, ...] = ()

    def warned(self, code: str, amount: float | None = None) -> "Advice":
        return replace(self, warnings=(*self.warnings, Reason(code, amount)))


def advise(
    case: WorkloadUsage, override: Override, lower_limits: bool, min_change: float = 0.0
) -> Advice:
    if override.skip:
        return Advice(case.current, case.current_limit, (Reason("skipped"),))
    if override.autoscaled is not None:
        case = replace(case, autoscaled=override.autoscaled, seems_autoscaled=False)
    case = replace(case, autoscaled=case.autoscaled or case.seems_autoscaled)
    if override.skip is None and (why := _out_of_reach(case)):
        return Advice(case.current, case.current_limit, (why,), unsafe=_unsafe(case))
    if override.lower_limits is not None:
        lower_limits = override.lower_limits
    advice = _request(case)
    if not case.autoscaled:
        advice = _bounded(case, advice, override)
    may_lower = lower_limits and _trusts_usage(case)
    advice = (_guaranteed if case.guaranteed else _with_limit)(case, advice, may_lower)
    advice = _in_range(case, advice)
    if _is_small(case, advice, min_change):
        limit = case.current_limit if case.limits_known else advice.limit
        advice = Advice(case.current, limit, (Reason("small", advice.request),))
    if case.rise and case.resource == "memory":
        advice = advice.warned("leak", case.rise)
    if case.largest_host and (advice.request or 0) > case.largest_host:
        advice = advice.warned("larger than any host", case.largest_host)
    return replace(advice, unsafe=_unsafe(case))


def _out_of_reach(case: WorkloadUsage) -> Reason | None:
    """One container that a patch cannot name would have all of that patch refused."""
    if case.container_type in (INIT, UNLISTED):
        return Reason(case.container_type)
    return Reason("injected", case.peak) if case.injected else None


def _unsafe(case: WorkloadUsage) -> tuple[Reason, ...]:
    current, limit = case.current, case.current_limit
    if case.killed_at is not None and (limit or current or 0) <= case.killed_at * (1 + 1e-6):
        return (Reason("was killed"),)
    if current is None or case.container_type == INIT:
        return ()
    if case.resource == "cpu":
        short = case.size is not None and not case.autoscaled and current < case.mean * (1 - 1e-6)
        return (Reason("under its mean", case.mean),) * short
    if case.peak > current * (1 + 1e-6):
        return (Reason("under its peak", case.peak),)
    return (Reason("will outgrow", case.rise),) * (case.soon > current)


def _in_range(case: WorkloadUsage, advice: Advice) -> Advice:
    """Within the namespace's LimitRange. No limit falls to meet its ratio; the request rises."""
    (least, most, ratio), request, limit = case.bounds, advice.request, advice.limit
    if request is None or (request, limit) == (case.current, case.current_limit):
        return advice
    grain = GRAIN_AND_FLOOR[case.resource][0]
    request = max(request, least or 0)
    if limit is not None:
        if ratio and limit > (case.current_limit or 0):  # but it need not rise so far
            within = round(math.floor(request * ratio / grain + 1e-6) * grain, 6)
            limit = max(min(limit, within), case.current_limit or 0)
        limit = min(max(limit, request), most or math.inf)
        if ratio:
            request = max(request, round(math.ceil(limit / ratio / grain - 1e-6) * grain, 6))
    request = min(request, most or math.inf)
    if (request, limit) == (advice.request, advice.limit):
        return advice
    within_range = replace(advice, request=request, limit=limit)
    if request < (advice.request or 0):
        return within_range.warned("above range", advice.request)
    return replace(within_range, reasons=(*advice.reasons, Reason("in range")))


def _is_small(case: WorkloadUsage, advice: Advice, min_change: float) -> bool:
    """Whether the change is not worth a restart. One that safety or an override asks for is."""
    pairs = [(case.current, advice.request), (case.current_limit, advice.limit)]
    changes = [(old, new) for old, new in pairs[: 1 + case.limits_known] if old != new]
    asked = any(reason.code in ("at minimum", "at maximum") for reason in advice.reasons)
    if not (changes and min_change) or asked or (case.current or 0) < max(case.least, case.soon):
        return False
    least = 0 if case.normalised else LEAST_CHANGE[case.resource]
    return all(
        old and new and abs(new - old) < max(min_change * old, least) for old, new in changes
    )


def _trusts_usage(case: WorkloadUsage) -> bool:
    """Whether the readings show all that the workload wants, over a long enough time."""
    capped = case.killed_at is not None or case.throttled >= PARAMS.throttled
    unseen = case.floor is not None and case.floor.amount is None
    leaking = case.resource == "memory" and case.rise > 0
    return (
        case.size is not None and case.held and not (capped or unseen or leaking or case.autoscaled)
    )


def _request(case: WorkloadUsage) -> Advice:
    current, in_cores = case.current, case.resource == "cpu" and not case.normalised
    at_least = max(current or 0, case.size or 0, case.least, case.soon)
    if case.autoscaled:
        request, reason = (
            current,
            Reason("seems autoscaled" if case.seems_autoscaled else "autoscaled"),
        )
    elif case.killed_at is not None:
        request, reason = at_least, Reason("killed", case.killed_at)
    elif case.size is None:
        outgrown = case.resource == "memory" and current is not None and case.peak > current
        request = case.least if outgrown else current
        reason = Reason("outgrown" if outgrown else "too new", case.peak, span_s=case.age_s)
    elif case.throttled >= PARAMS.throttled:
        request, reason = at_least, Reason("throttled", share=case.throttled)
    elif case.rise and case.resource == "memory":
        request, reason = at_least, Reason("growing")
    elif not case.held and current is not None and case.size < current:
        request, reason = current, Reason("not held")
    elif case.floor and case.size <= (
        kept := min(case.floor.amount or math.inf, current or case.floor.amount or 0)
    ):
        request, reason = kept, case.floor
    elif case.peak < (PARAMS.idle_cores if in_cores else 1e-12):
        request, reason = case.size, Reason("idle")
    else:
        request, reason = max(case.size, case.least), case.basis
    return Advice(request, case.current_limit, (reason,))


def _bounded(case: WorkloadUsage, advice: Advice, override: Override) -> Advice:
    least, most = override.bounds(case.resource)
    if least and (advice.request or 0) < least:
        return replace(advice, request=max(least, case.least), reasons=(Reason("at minimum"),))
    if not most or (advice.request or 0) <= most:
        return advice
    if case.resource == "memory" and (most < case.least or not case.held):
        return advice.warned("unsafe maximum", most)
    return replace(advice, request=most, reasons=(Reason("at maximum"),))


def _with_limit(case: WorkloadUsage, advice: Advice, may_lower: bool) -> Advice:
    limit, request = case.current_limit, advice.request or 0
    roomy = max(case.roomy_limit, request)
    if limit is None:
        unknown = not case.limits_known and case.size is not None and not case.autoscaled
        if case.resource == "memory" and (may_lower or unknown):
            return replace(advice, limit=roomy if may_lower else max(roomy, case.current or 0))
        return advice
    if request > limit:
        return replace(advice, limit=roomy).warned("above limit", limit)
    if case.killed_at is not None and limit < case.least:
        return replace(advice, limit=roomy).warned("limit rises after kill")
    return replace(advice, limit=min(limit, roomy)) if may_lower else advice


def _guaranteed(case: WorkloadUsage, advice: Advice, may_lower: bool) -> Advice:
    """Request and limit stay equal, so the request falls only if the limit may."""
    current, amount = case.current or 0, advice.request or 0
    if case.autoscaled:
        return advice.warned("was killed") if case.killed_at is not None else advice
    if amount < current and not may_lower:
        return Advice(current, current, (Reason("kept guaranteed"),), advice.warnings)
    if amount < current:
        amount = min(max(amount, case.roomy_limit), current)
    if case.resource == "cpu" and current % 1 == 0:
        amount = float(math.ceil(amount))  # whole cores may be pinned, and a fraction never is
    advice = Advice(amount, amount, (*advice.reasons, Reason("stays guaranteed")), advice.warnings)
    return advice.warned("limit rises") if amount > current else advice
