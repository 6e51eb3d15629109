"""Periods in usage, and the periodic shapes fitted to them."""
