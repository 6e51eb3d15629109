"""Comparing policies: from a trace to scenarios, and from replays to figures."""
