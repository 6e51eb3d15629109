"""What LimitRanges and ResourceQuotas allow in each namespace."""

import polars as pl

from slackwater.core.resources import DIVISIBLE
from slackwater.core.tables.inputs import NAMESPACE_LIMITS
from slackwater.core.units import HOUR
from slackwater.warehouse.prometheus.labels import named
from slackwater.warehouse.prometheus.latest import Latest
from slackwater.warehouse.prometheus.responses import Series

KINDS = ("limit_ranges", "quotas")
_BOUNDS = {"min": "min", "max": "max", "maxLimitRequestRatio": "ratio"}


class Namespaces:
    def __init__(self) -> None:
        # By namespace, object, resource, scope and bound.
        self._amounts: Latest[tuple[str, str, str, str, str]] = Latest()

    def add(self, kind: str, series: Series) -> None:
        labels = series.labels
        namespace, resource = named(labels, "", "").place, labels["resource"]
        if kind == "quotas":
            scope, _, resource = resource.rpartition(".")
            key = (labels.get("resourcequota", ""), resource, scope or "requests", labels["type"])
        else:
            bound = _BOUNDS.get(labels["constraint"], "default")
            key = (labels.get("limitrange", ""), resource, labels["type"].lower(), bound)
        if resource in DIVISIBLE:
            self._amounts.add((namespace, *key), series)

    def limits(self, end_ms: int) -> pl.DataFrame:
        """Rows of `namespace_limits`. Of several objects' bounds, the tightest counts."""
        amounts = self._amounts.since(min(end_ms, self._amounts.end_ms) - 1000 * HOUR)
        tightest: dict[tuple[str, ...], float] = {}
        for (namespace, name, resource, scope, bound), amount in amounts.items():
            if bound == "hard":
                used = amounts.get((namespace, name, resource, scope, "used"), amount)
                bound, amount = "room", max(amount - used, 0.0)
            if bound != "used":
                key = (namespace, resource, scope, bound)
                tightest[key] = (max if bound == "min" else min)(tightest.get(key, amount), amount)
        rows = [(*key, amount) for key, amount in sorted(tightest.items())]
        return pl.DataFrame(rows, NAMESPACE_LIMITS.schema, orient="row")
