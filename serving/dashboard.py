"""A Grafana dashboard of the service's metrics."""

from typing import Any

_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
_SCORED = "increase(slackwater_predictions_scored_total[1d])"
_LATENCY = "sum by (le, route) (rate(slackwater_request_seconds_bucket[5m]))"
_REQUESTS = 'slackwater_fleet_request{{resource="{}"}}'
# Title, query, legend and unit. Those without a legend are single figures.
_PANELS = (
    ("Age of the bundle's data", "slackwater_bundle_age_seconds", "", "s"),
    ("New bundle refused", "slackwater_bundle_refused", "", "bool_yes_no"),
    ("Extender placing pods", "slackwater_extender_active", "", "bool_yes_no"),
    ("Jobs waiting or running", "slackwater_workloads_in_flight", "", "short"),
    ("Hosts owned", "slackwater_runway_hosts_owned", "", "short"),
    ("Hosts needed today", "slackwater_runway_hosts_needed", "", "short"),
    ("Hosts to order", "slackwater_runway_hosts_to_order", "", "short"),
    ("Time until hosts run out", "slackwater_runway_runs_out_timestamp_seconds - time()", "", "s"),
    (
        "Forecast of the fleet's peak cores in this hour",
        'slackwater_fleet_forecast{resource="cpu"}',
        "q{{level}}",
        "short",
    ),
    (
        "Forecast of tenants' peak cores in this hour (q95)",
        'topk(10, slackwater_tenant_forecast{resource="cpu", level="95"})',
        "{{tenant}}",
        "short",
    ),
    ("Cores requested", _REQUESTS.format("cpu"), "{{state}}", "short"),
    ("Memory requested", _REQUESTS.format("memory"), "{{state}}", "bytes"),
    (
        "Cores that the advice would save most",
        'topk(10, slackwater_workload_saving{resource="cpu"})',
        "{{workload}}",
        "short",
    ),
    (
        "Jobs within their q90 in the last day (90% is right)",
        f"increase(slackwater_predictions_within_q90_total[1d]) / {_SCORED}",
        "{{target}}",
        "percentunit",
    ),
    (
        "Buckets that were right in the last day",
        f"increase(slackwater_predictions_bucket_right_total[1d]) / {_SCORED}",
        "{{target}}",
        "percentunit",
    ),
    ("Pods bound", "rate(slackwater_extender_bindings_total[5m])", "{{node}}", "ops"),
    ("Requests", "rate(slackwater_requests_total[5m])", "{{route}} {{code}}", "reqps"),
    ("Time to answer (p99)", f"histogram_quantile(0.99, {_LATENCY})", "{{route}}", "s"),
)


def dashboard() -> dict[str, Any]:
    panels, x, y = [], 0, 0
    for number, (title, query, legend, unit) in enumerate(_PANELS, 1):
        width, height = (12, 8) if legend else (6, 4)
        panels.append(
            {
                "id": number,
                "type": "timeseries" if legend else "stat",
                "title": title,
                "datasource": _SOURCE,
                "gridPos": {"x": x, "y": y, "w": width, "h": height},
                "fieldConfig": {"defaults": {"unit": unit}, "overrides": []},
                "options": {} if legend else {"colorMode": "none", "graphMode": "none"},
                "targets": [{"refId": "A", "expr": query, "legendFormat": legend}],
            }
        )
        x, y = (x + width, y) if x + width < 24 else (0, y + height)
    return {
        "uid": "slackwater",
        "title": "Slackwater",
        "schemaVersion": 39,
        "time": {"from": "now-2d", "to": "now"},
        "refresh": "1m",
        "templating": {
            "list": [{"name": "datasource", "type": "datasource", "query": "prometheus"}]
        },
        "panels": panels,
    }
