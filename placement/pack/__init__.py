"""Capacity plans: the fewest hosts at a stated risk, and what goes where."""
