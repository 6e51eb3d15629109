"""The synthetic cluster's machines: an older kind and a newer, larger one."""

import polars as pl

from slackwater.core.units import GIB

_KINDS = (("standard", 20, 32, 128 * GIB, 900.0), ("large", 6, 64, 256 * GIB, 1700.0))


def generate(seed: int) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "host": f"{kind}-{number:02}",
            "cpu": cpu,
            "memory": memory,
            "labels": kind,
            "price": price,
        }
        for kind, count, cpu, memory, price in _KINDS
        for number in range(count)
    )
