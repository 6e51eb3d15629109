"""What /metrics shows. Every label has a bounded set of values."""

import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Any

import prometheus_client as prometheus
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from slackwater.core.errors import SlackwaterError
from slackwater.serving import table_metrics
from slackwater.serving.service import Service, log
from slackwater.warehouse.home import Home

if TYPE_CHECKING:
    from slackwater.serving.extender.extender import Extender
    from slackwater.serving.slurm.feed import Feed

_BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)
_ACCURACY = {
    "scored": "Jobs whose prediction at submission could be compared with what happened.",
    "bucket_right": "Scored jobs that fell in the predicted bucket.",
    "within_q90": "Scored jobs that stayed within the predicted q90.",
}


def _gauge(name: str, description: str, value: float) -> Metric:
    return GaugeMetricFamily(f"slackwater_{name}", description, value)


def _counter(name: str, description: str, label: str, counts: Mapping[str, int]) -> Metric:
    counter = CounterMetricFamily(f"slackwater_{name}", description, labels=[label])
    for value, count in list(counts.items()):
        counter.add_metric([value], count)
    return counter


class Metrics(Collector):
    def __init__(
        self,
        service: Service,
        extender: "Extender | None",
        feed: "Feed | None",
        home: Home | None,
        max_series: int,
    ) -> None:
        self._service, self._extender, self._feed = service, extender, feed
        self._home, self._max_series = home, max_series
        self._of_bundle: tuple[object, list[GaugeMetricFamily]] = None, []
        self._registry = registry = prometheus.CollectorRegistry()
        registry.register(self)
        prometheus.ProcessCollector(registry=registry)
        own: dict[str, Any] = {"namespace": "slackwater", "registry": registry}
        requests = prometheus.Counter("requests", "Requests answered.", ["route", "code"], **own)
        seconds = prometheus.Histogram(
            "request_seconds", "Time to answer.", ["route"], buckets=_BUCKETS_S, **own
        )
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        self._requests("/v1/events", 503)  # so that the first failure shows as an increase

    def answered(self, route: str, code: int, elapsed_s: float) -> None:
        self._requests(route, code).inc()
        self._seconds(route).observe(elapsed_s)

    def exposition(self) -> bytes:
        return prometheus.generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        service, bundle = self._service, self._service.bundle
        age_s, in_flight = time.time() - bundle.end_s, len(bundle.predictor.workloads_in_flight)
        yield _gauge("bundle_age_seconds", "Time since the end of the bundle's data.", age_s)
        yield _gauge("bundle_refused", "1 while a new bundle is refused.", bool(service.refusal))
        yield _counter("bundle_loads", "New bundles.", "outcome", service.loads)
        yield _counter("events", "Events stored, or ignored.", "event", service.events)
        yield _gauge("workloads_in_flight", "Workloads that wait or run.", in_flight)
        tallies = {
            n: t for n, t in service.accuracy.tallies.items() if n in bundle.predictor.targets
        }
        for name, description in _ACCURACY.items():
            counts = {target: getattr(tally, name) for target, tally in tallies.items()}
            yield _counter(f"predictions_{name}", description, "target", counts)
        if self._extender:
            yield from _of_extender(self._extender)
        if self._feed:
            name = "slurm_last_poll_timestamp_seconds"
            yield _gauge(name, "When squeue last answered.", self._feed.polled_s)
        now = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
        if self._of_bundle[0] != (key := (bundle.id, now)):
            self._of_bundle = key, [*table_metrics.gauges(bundle.tables, now, self._max_series)]
        yield from self._of_bundle[1]
        try:
            yield from table_metrics.runway_gauges(self._home, bundle.trace) if self._home else ()
        except SlackwaterError as error:  # a damaged home must not hide the service's health
            log.warning("The runway is left out of the metrics: %s", error)


def _of_extender(extender: "Extender") -> Iterator[Metric]:
    ledger, is_active = extender.ledger, not extender.standing_aside()
    yield _gauge("extender_active", "0 while it leaves decisions to the scheduler.", is_active)
    yield _gauge("extender_pods", "Pods on nodes.", ledger.pods)
    known = ledger.pods_with_history
    yield _gauge("extender_pods_with_history", "Those whose CPU use is known.", known)
    yield _counter("extender_decisions", "Pods asked about.", "outcome", extender.decisions)
    yield _counter("extender_bindings", "Where those pods were bound.", "node", extender.bindings)
