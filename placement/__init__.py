"""Capacity plans, fair shares and the replay engine."""
