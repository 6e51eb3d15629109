"""Performance matrices: know a new workload from a few measurements."""
