"""Seeded, synthetic inputs for the demo and for tests. Each file defines `generate(seed)`."""
