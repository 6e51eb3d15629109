"""Declarations and small tools that every other folder shares."""
