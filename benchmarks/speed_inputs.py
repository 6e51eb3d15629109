"""Write an input of a given size for speed.py.

Usage: python benchmarks/speed_inputs.py fleet|jobs|matrix SIZE FOLDER FLEET.parquet
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from slackwater.warehouse.synthetic import hosts, jobs

DAY_STEPS, STEP_MS = 288, 300_000
JOBS_PER_WORKLOAD = 10
SETTINGS, RANK, KNOWN = 20, 3, 0.3


def write_fleet(size: int, folder: Path, original: Path) -> None:
    """A sample of the real fleet or, beyond its size, copies of it without gaps."""
    table = pl.read_parquet(original).sort("workload", "time")
    names = table["workload"].unique().sort().sample(fraction=1, shuffle=True, seed=0).to_list()
    for copy, first in enumerate(range(0, size, len(names))):
        chosen = table.filter(pl.col("workload").is_in(names[: size - first]))
        if size > len(names):
            chosen = without_gaps(chosen, copy)
        chosen.write_parquet(folder / f"{copy}.parquet")


def without_gaps(table: pl.DataFrame, copy: int) -> pl.DataFrame:
    """Thirty full days for each workload: its own readings in a loop, begun `copy` days in."""
    steps = np.arange(30 * DAY_STEPS)
    lengths = table["workload"].rle().struct.field("len").to_numpy().astype(int)
    rows = (np.cumsum(lengths) - lengths)[:, None] + (steps + copy * DAY_STEPS) % lengths[:, None]
    offsets = pl.Series(np.tile(steps * STEP_MS, len(lengths))).cast(pl.Duration("ms"))
    times = offsets + table["time"].min()
    return table[rows.ravel()].with_columns(pl.col("workload") + f".{copy}", time=times)


def write_jobs(size: int, folder: Path, _: Path) -> None:
    """The demo's synthetic jobs, on hosts in proportion."""
    jobs.generate(0, size * JOBS_PER_WORKLOAD).write_parquet(folder / "jobs.parquet")
    machines = pl.concat([hosts.generate(0)] * (1 + size // 600))
    machines.with_columns(host=pl.int_range(pl.len())).write_parquet(folder / "hosts.parquet")


def write_matrix(size: int, folder: Path, _: Path) -> None:
    """Synthetic run times of low rank, partly measured."""
    random = np.random.default_rng(0)
    logs = random.normal(size=(size, RANK)) @ random.normal(0, 0.3, (RANK, SETTINGS))
    known = random.random(logs.shape) < KNOWN
    known[:10] = True
    rows, columns = np.nonzero(known)
    values = np.exp(5 + logs[known] + random.normal(0, 0.03, len(rows)))
    cells = {"workload": rows, "axis": "platform", "setting": columns, "value": values}
    pl.DataFrame(cells).write_parquet(folder / "matrix.parquet")


if __name__ == "__main__":
    kind, size, folder, fleet = sys.argv[1:]
    Path(folder).mkdir(parents=True)
    writers = {"fleet": write_fleet, "jobs": write_jobs, "matrix": write_matrix}
    writers[kind](int(size), Path(folder), Path(fleet))
