"""From a size to advice that is safe to apply, for one workload and resource."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from slackwater.core.settings.rightsize import Override
from slackwater.predictors.rightsizing.parameters import PARAMS

LIMIT_OVER_PEAK = {"cpu": PARAMS.cpu_limit_over_peak, "memory": PARAMS.memory_limit_over_peak}


class Reason(NamedTuple):
    """Why advice is as it is, or a warning. `reports.text.advice` has a sentence for each code."""

    code: str
    amount: float | None = None
    margin: float | None = None
    share: float | None = None
    span_s: float | None = None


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
    autoscaled: bool = False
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

    def warned(self, code: str, amount: float | None = None) -> "Advice":
        return replace(self, warnings=(*self.warnings, Reason(code, amount)))


def advise(case: WorkloadUsage, override: Override, lower_limits: bool) -> Advice:
    if override.skip:
        return Advice(case.current, case.current_limit, (Reason("skipped"),))
    if override.lower_limits is not None:
        lower_limits = override.lower_limits
    advice = _request(case)
    if not case.autoscaled:
        advice = _bounded(case, advice, override)
    may_lower = lower_limits and _trusts_usage(case)
    advice = (_guaranteed if case.guaranteed else _with_limit)(case, advice, may_lower)
    if case.largest_host and (advice.request or 0) > case.largest_host:
        advice = advice.warned("larger than any host", case.largest_host)
    return advice


def _trusts_usage(case: WorkloadUsage) -> bool:
    """Whether the readings show all that the workload wants, over a long enough time."""
    capped = case.killed_at is not None or case.throttled >= PARAMS.throttled
    return case.size is not None and case.held and not capped and not case.autoscaled


def _request(case: WorkloadUsage) -> Advice:
    current, in_cores = case.current, case.resource == "cpu" and not case.normalised
    at_least = max(current or 0, case.size or 0, case.least)
    if case.autoscaled:
        request, reason = current, Reason("autoscaled")
    elif case.killed_at is not None:
        request, reason = at_least, Reason("killed", case.killed_at)
    elif case.size is None:
        outgrown = case.resource == "memory" and current is not None and case.peak > current
        request = case.least if outgrown else current
        reason = Reason("outgrown" if outgrown else "too new", case.peak, span_s=case.age_s)
    elif case.throttled >= PARAMS.throttled:
        request, reason = at_least, Reason("throttled", share=case.throttled)
    elif not case.held and current is not None and case.size < current:
        request, reason = current, Reason("not held")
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
