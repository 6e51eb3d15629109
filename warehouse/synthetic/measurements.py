"""Synthetic performance measurements on all four axes, of programs in families."""

from collections.abc import Iterator

import numpy as np
import polars as pl

FAMILIES = ("etl", "join", "render", "sort", "train")
SIZES = ("small", "medium", "large")
# Names that the synthetic jobs and fleet also use.
PROGRAMS = tuple(f"program-{number:02}" for number in range(6))
SERVICES = (
    *(f"web-pair-{number:02}" for number in range(3)),
    *(f"batch-{number:03}" for number in range(70, 74)),
    *(f"cache-{number:03}" for number in range(112, 116)),
)
NEWCOMER = "newcomer"
# Each platform's relative time for computing and for moving data.
PLATFORMS = {"standard": (1, 1), "large": (0.8, 0.55), "arm": (1.25, 0.8), "legacy": (1.7, 2.1)}
CORES = (2, 4, 8, 16, 32)
NODES = (1, 2, 4, 8, 16)
NOISE = 0.03


def generate(seed: int) -> pl.DataFrame:
    """Most cells are measured; the newcomer has two probes on each axis."""
    cells, rng = true_measurements(seed), np.random.default_rng(seed)
    cells = cells.filter(pl.col("setting") != NEWCOMER).sample(fraction=1, shuffle=True, seed=seed)
    probed = pl.int_range(pl.len()).over("workload", "axis") < 2
    kept = pl.Series(rng.random(len(cells)) < 0.85)
    cells = cells.filter(pl.when(pl.col("workload") == NEWCOMER).then(probed).otherwise(kept))
    noise = pl.Series(np.exp(rng.normal(0, NOISE, len(cells))))
    return cells.with_columns(pl.col("value") * noise).sort("axis", "workload", "setting")


def true_measurements(seed: int = 0) -> pl.DataFrame:
    """Every cell, without noise."""
    rng = np.random.default_rng(seed)
    kinds = rng.uniform(0.1, 0.9, (len(FAMILIES), 4))
    traits = {
        f"{family}/{size}": kind + np.array([0, 0, 0, 0.12 * step]) + rng.normal(0, 0.04, 4)
        for family, kind in zip(FAMILIES, kinds, strict=True)
        for step, size in enumerate(SIZES, -1)
    }
    for name in (*PROGRAMS, NEWCOMER, *SERVICES):
        traits[name] = kinds[rng.integers(len(kinds))] + rng.normal(0, 0.06, 4)
    traits = {name: values.clip(0.02, 1) for name, values in traits.items()}
    rows = []
    for name, own in traits.items():
        if name not in SERVICES:
            rows += [(name, *cell, "s") for cell in _run_times(own, rng.lognormal(7, 0.6))]
        rows += [
            (name, "interference", other, _slowdown(own, theirs), "slowdown")
            for other, theirs in traits.items()
        ]
    return pl.DataFrame(rows, ["workload", "axis", "setting", "value", "unit"], orient="row")


def _run_times(traits: np.ndarray, alone_s: float) -> Iterator[tuple[str, str, float]]:
    """Amdahl's law, a cost for talking between nodes, and too little memory on one small node."""
    data, serial, talk, footprint = traits
    speed = {name: (1 - data) * cpu + data * io for name, (cpu, io) in PLATFORMS.items()}
    for name, factor in speed.items():
        yield "platform", name, alone_s * factor
    for cores in CORES:
        yield "scale_up", str(cores), alone_s * (serial / 3 + (1 - serial / 3) * CORES[0] / cores)
    for name in ("standard", "large"):
        for nodes in NODES:
            share = serial / 5 + (1 - serial / 5) / nodes + talk * 0.05 * np.log2(nodes)
            fits = footprint < 0.75 or nodes > 1 or name == "large"
            yield "scale_out", f"{name}*{nodes}", alone_s * speed[name] * share if fits else np.inf


def _slowdown(victim: np.ndarray, neighbour: np.ndarray) -> float:
    """One that moves data suffers from a large footprint; two very large ones do not fit."""
    if victim[3] + neighbour[3] > 1.45:
        return np.inf
    return 1 + 3 * (victim[0] * neighbour[3]) ** 2 + 1.5 * (victim[2] * neighbour[2]) ** 2
