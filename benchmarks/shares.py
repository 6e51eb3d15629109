"""CPU time of `share` for 100 tenants on 100 hosts, and on 12,000 hosts of the same types.

Usage: python benchmarks/shares.py
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import slackwater
from slackwater.core.units import GIB

TENANTS, TYPES, REPEATS = 100, 10, 5


def main() -> None:
    random = np.random.default_rng(0)
    labels = [f"type-{number}" for number in range(TYPES)]
    tenants = {
        "tenant": [f"tenant-{number}" for number in range(TENANTS)],
        "cpu": random.choice([0.5, 1, 2, 4], TENANTS),
        "memory": random.choice([1, 2, 4, 16], TENANTS) * GIB,
        "weight": random.choice([1, 1, 2], TENANTS),
        "allowed": ["|".join(random.choice(labels, random.integers(1, 6))) for _ in range(TENANTS)],
    }
    cpu, memory = random.choice([16, 32, 64], TYPES), random.choice([64, 128, 512], TYPES) * GIB
    types = pl.DataFrame({"cpu": cpu, "memory": memory, "labels": labels})
    seconds = {}
    with TemporaryDirectory() as scratch:
        files = Path(scratch, "tenants.csv"), Path(scratch, "hosts.csv")
        pl.DataFrame(tenants).write_csv(files[0])
        for count in (100, 12_000):
            hosts = types[np.arange(count) % TYPES].with_row_index("host")
            hosts.write_csv(files[1])
            times = []
            for _ in range(REPEATS):
                began = time.process_time()
                slackwater.share(*files)
                times.append(time.process_time() - began)
            seconds[count] = np.median(times)
            print(f"{count:,} hosts: {seconds[count]:.3f} s, reading the files included")
    print(f"Ratio: {seconds[12_000] / seconds[100]:.2f}")


if __name__ == "__main__":
    main()
