"""Keeping advice to what a namespace admits. Kubernetes accepts any patch, and refuses the pods."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from slackwater.core.kubernetes import INIT, Container, Controller
from slackwater.predictors.rightsizing.rules import Advice, Bounds, Reason, WorkloadUsage

Advised = tuple[Container, WorkloadUsage, Advice]
_SLACK = 1e-9


class Admission:
    """The LimitRanges and quotas on one resource, from rows of `namespace_limits`."""

    def __init__(self, limits: pl.DataFrame, resource: str) -> None:
        self._amounts: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        for row in limits.filter(resource=resource).iter_rows(named=True):
            self._amounts[row["namespace"], row["scope"]][row["bound"]] = row["amount"]

    def bounds(self, controller: Controller, scope: str = "container") -> Bounds:
        found = self._amounts.get((controller.place, scope), {})
        return Bounds(*(found.get(name) for name in Bounds._fields))

    def admitted(self, advised: list[Advised]) -> list[Advice]:
        """A controller's advice is withheld whole. Quota goes first to what is unsafe today."""
        families: dict[Controller, list[Advised]] = defaultdict(list)
        for each in advised:
            families[each[0].controller].append(each)
        room = {key: found["room"] for key, found in self._amounts.items() if "room" in found}
        refused = {}
        for controller in sorted(
            families, key=lambda c: not any(a.unsafe for *_, a in families[c])
        ):
            family, place = families[controller], controller.place
            # Cuts make no room: they may be applied later, or not at all.
            more = {scope: n for scope, n in _rises(family).items() if (place, scope) in room}
            if not self._pods_fit(controller, family):
                refused[controller] = Reason("pod range")
            elif short := [scope for scope in more if more[scope] > room[place, scope] + _SLACK]:
                refused[controller] = Reason("quota", room[place, short[0]], more[short[0]])
            else:
                room |= {(place, scope): room[place, scope] - more[scope] for scope in more}
        return [_unless(refused.get(own.controller), case, advice) for own, case, advice in advised]

    def _pods_fit(self, controller: Controller, family: list[Advised]) -> bool:
        containers = {own.name: a for own, case, a in family if case.container_type != INIT}
        request = sum(advice.request or 0 for advice in containers.values())
        limit = sum(advice.limit or 0 for advice in containers.values())
        least, most, ratio = self.bounds(controller, "pod")
        return (
            request >= (least or 0) - _SLACK
            and (not most or max(request, limit) <= most + _SLACK)
            and (not ratio or limit <= ratio * request + _SLACK)
        )


def _rises(family: Iterable[Advised]) -> dict[str, float]:
    more = {"requests": 0.0, "limits": 0.0}
    for _, case, advice in family:
        more["requests"] += (advice.request or 0) - (case.current or 0)
        more["limits"] += (advice.limit or 0) - (case.current_limit or 0)
    return {scope: amount for scope, amount in more.items() if amount > 0}


def _unless(refusal: Reason | None, case: WorkloadUsage, advice: Advice) -> Advice:
    if refusal is None or (advice.request, advice.limit) == (case.current, case.current_limit):
        return advice
    wanted = Reason("withheld", advice.request or 0)
    return Advice(case.current, case.current_limit, (wanted,), (refusal,), advice.unsafe)
