"""Kubernetes usage from a Prometheus API, or from its saved answers."""
