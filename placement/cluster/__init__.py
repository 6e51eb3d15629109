"""What a policy sees: jobs, hosts, what is on each, and predictions."""
