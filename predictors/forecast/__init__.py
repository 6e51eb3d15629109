"""Quantiles of each coming hour's highest reading, for workloads, tenants and the fleet."""
