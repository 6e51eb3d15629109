"""What workloads will need, straight from their past: sizes by rule, and joint scenarios."""
