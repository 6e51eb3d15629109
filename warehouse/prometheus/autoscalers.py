"""Which controllers a horizontal autoscaler scales, from whichever of its metrics are kept."""

from collections import defaultdict
from collections.abc import Collection

from slackwater.core.kubernetes import UNSCALABLE_KINDS, Controller
from slackwater.core.resources import DIVISIBLE
from slackwater.core.units import HOUR
from slackwater.warehouse.prometheus.labels import named
from slackwater.warehouse.prometheus.latest import Latest
from slackwater.warehouse.prometheus.responses import Series

KINDS = ("autoscalers", "autoscaler_metrics", "autoscaler_replicas")
OTHER = "other"  # a metric that requests do not move, such as a queue's length


class Autoscalers:
    def __init__(self) -> None:
        self._targets: dict[Controller, Controller] = {}
        self._metrics: Latest[tuple[Controller, str]] = Latest()

    def add(self, series: Series) -> None:
        labels = series.labels
        scaler = named(labels, "", labels["horizontalpodautoscaler"])
        if "scaletargetref_name" in labels:
            target = labels["scaletargetref_kind"], labels["scaletargetref_name"]
            self._targets[scaler] = named(labels, *target)
        self._metrics.add((scaler, labels.get("metric_name", "")), series)

    def scaled(self, controllers: Collection[Controller], end_ms: int) -> dict[Controller, str]:
        """What each controller is scaled on. Where that is not reported, it may be either."""
        metrics: dict[Controller, set[str]] = defaultdict(set)
        for scaler, name in self._metrics.since(end_ms - 1000 * HOUR):
            metrics[scaler] |= {name if name in DIVISIBLE else OTHER} if name else set()
        scalable = defaultdict(list)
        for controller in controllers:
            if controller.kind not in UNSCALABLE_KINDS:
                scalable[controller.place].append(controller)
        found: dict[Controller, set[str]] = defaultdict(set)
        for scaler, names in metrics.items():
            target = self._targets.get(scaler)
            for each in [target] if target else _likely_targets(scaler, scalable[scaler.place]):
                found[each] |= names or set(DIVISIBLE)
        return {target: "|".join(sorted(names)) for target, names in found.items()}


def _likely_targets(scaler: Controller, neighbours: list[Controller]) -> list[Controller]:
    """The longest name within the autoscaler's, as in `keda-hpa-api`, or else any of them."""
    within = [each for each in neighbours if f"-{each.name}-" in f"-{scaler.name}-"]
    longest = max((len(each.name) for each in within), default=0)
    return [each for each in within if len(each.name) == longest] or neighbours
