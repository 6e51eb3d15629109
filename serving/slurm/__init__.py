"""Slurm: advice for the hook at submission, and a feed of events."""
