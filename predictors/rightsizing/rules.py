"""From a size to advice that is safe to apply, for one workload and resource."""

import math
from dataclasses import dataclass, replace

from slackwater.core.settings.rightsize import Override
from slackwater.core.units import format_bytes, format_duration, format_share

THROTTLED = 0.1
# A limit that we choose is this many times the peak. Five-minute means hide CPU's bursts.
LIMIT_OVER_PEAK = {"cpu": 2.0, "memory": 1.25}
_IDLE_CORES = 0.001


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
    basis: str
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

    def show(self, amount: float) -> str:
        return show(amount, self.resource, self.normalised)


@dataclass(frozen=True)
class Advice:
    request: float | None
    limit: float | None
    reason: str
    warning: str | None = None

    def warned(self, warning: str) -> "Advice":
        return replace(self, warning="; ".join(filter(None, [self.warning, warning])))


def show(amount: float, resource: str, normalised: bool = False) -> str:
    """`250m`, `2.5 cores`, `512 MiB`."""
    if normalised:
        return f"{amount:.3g}"
    if resource == "memory":
        return format_bytes(amount)
    if abs(amount) < 1:
        return f"{amount * 1000:.0f}m"
    return f"{round(amount, 2 if abs(amount) < 100 else 0):,g} {'core' if amount == 1 else 'cores'}"


def advise(case: WorkloadUsage, override: Override, lower_limits: bool) -> Advice:
    if override.skip:
        return Advice(case.current, case.current_limit, "left alone by an override")
    if override.lower_limits is not None:
        lower_limits = override.lower_limits
    advice = _request(case)
    if not case.autoscaled:
        advice = _bounded(case, advice, override)
    may_lower = lower_limits and _trusts_usage(case)
    advice = (_guaranteed if case.guaranteed else _with_limit)(case, advice, may_lower)
    if case.largest_host and (advice.request or 0) > case.largest_host:
        advice = advice.warned(f"no host is this large ({case.show(case.largest_host)} at most)")
    return advice


def _trusts_usage(case: WorkloadUsage) -> bool:
    """Whether the readings show all that the workload wants, over a long enough time."""
    capped = case.killed_at is not None or case.throttled >= THROTTLED
    return case.size is not None and case.held and not capped and not case.autoscaled


def _request(case: WorkloadUsage) -> Advice:
    current = case.current
    at_least = max(current or 0, case.size or 0, case.least)
    if case.autoscaled:
        request, reason = current, "left alone: a horizontal autoscaler scales on it"
    elif case.killed_at is not None:
        request = at_least
        reason = f"OOM-killed at {case.show(case.killed_at)}, so it needs more than that"
    elif case.size is None:
        outgrown = case.resource == "memory" and current is not None and case.peak > current
        request = case.least if outgrown else current
        reason = f"insufficient data: too few readings in {format_duration(case.age_s)}"
        reason += f", but it has already used {case.show(case.peak)}" * outgrown
    elif case.throttled >= THROTTLED:
        request = at_least
        reason = f"throttled in {format_share(case.throttled)} of periods when busy"
        reason += ", so usage is a lower bound; raise or remove the limit"
    elif not case.held and current is not None and case.size < current:
        request, reason = current, "not lowered: the readings may be less than the memory it holds"
    elif case.peak < (_IDLE_CORES if case.resource == "cpu" and not case.normalised else 1e-12):
        request, reason = case.size, "idle: it used next to nothing, and gets the least request"
    else:
        request, reason = max(case.size, case.least), case.basis
    return Advice(request, case.current_limit, reason)


def _bounded(case: WorkloadUsage, advice: Advice, override: Override) -> Advice:
    least, most = override.bounds(case.resource)
    if least and (advice.request or 0) < least:
        return replace(
            advice, request=max(least, case.least), reason="held at the minimum of an override"
        )
    if not most or (advice.request or 0) <= most:
        return advice
    if case.resource == "memory" and (most < case.least or not case.held):
        return advice.warned(f"the override's maximum, {case.show(most)}, is not known to be safe")
    return replace(advice, request=most, reason="held at the maximum of an override")


def _with_limit(case: WorkloadUsage, advice: Advice, may_lower: bool) -> Advice:
    limit, request = case.current_limit, advice.request or 0
    roomy = max(case.roomy_limit, request)
    if limit is None:
        unknown = not case.limits_known and case.size is not None and not case.autoscaled
        if case.resource == "memory" and (may_lower or unknown):
            return replace(advice, limit=roomy if may_lower else max(roomy, case.current or 0))
        return advice
    if request > limit:
        warning = f"the request exceeds today's limit of {case.show(limit)}, which rises too"
        return replace(advice, limit=roomy).warned(warning)
    if case.killed_at is not None and limit < case.least:
        return replace(advice, limit=roomy).warned("it was OOM-killed, so the limit rises")
    return replace(advice, limit=min(limit, roomy)) if may_lower else advice


def _guaranteed(case: WorkloadUsage, advice: Advice, may_lower: bool) -> Advice:
    """Request and limit stay equal, so the request falls only if the limit may."""
    current, amount = case.current or 0, advice.request or 0
    if case.autoscaled:
        return advice.warned("it was OOM-killed") if case.killed_at is not None else advice
    if amount < current and not may_lower:
        reason = "kept Guaranteed: lowering the request would lower the limit"
        return Advice(current, current, reason, advice.warning)
    if amount < current:
        amount = min(max(amount, case.roomy_limit), current)
    if case.resource == "cpu" and current % 1 == 0:
        amount = float(math.ceil(amount))  # whole cores may be pinned, and a fraction never is
    advice = Advice(amount, amount, f"{advice.reason}; stays Guaranteed", advice.warning)
    return advice.warned("the limit rises with the request") if amount > current else advice
