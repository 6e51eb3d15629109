"""What is known about a workload at the moment it is submitted."""
