"""Platform, size and node count joined into the configurations that one could ask for."""

import itertools
import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.predictors.completion.allocation import parse_setting
from slackwater.predictors.completion.row import Row

MAX_CONFIGURATIONS = 100_000
_LEADING_NUMBER = re.compile(r"(\d+(?:\.\d+)?)\s*[A-Za-z]*")


def configurations(rows: Mapping[str, Row]) -> Row:
    """One row whose settings read `platform/size*nodes`, less the parts that were not varied.

    Scale-out settings that name machine types are configurations already. Otherwise effects
    multiply: the platforms are taken to have been measured at the smallest size on fewest nodes.
    """
    out = rows.get("scale_out")
    if out and any(parse_setting(setting)[0] for setting in out.settings):
        return out
    axes = [axis for axis in ("platform", "scale_up", "scale_out") if axis in rows]
    if np.prod([len(rows[axis].settings) for axis in axes]) > MAX_CONFIGURATIONS:
        raise InputError(f"the axes make over {MAX_CONFIGURATIONS:,} configurations; use fewer")
    joined = rows[axes[0]]
    for axis in axes[1:]:
        row, mark = rows[axis], "/" if axis == "scale_up" else "*"
        names = [mark.join(pair) for pair in itertools.product(joined.settings, row.settings)]
        joined = joined.times(row.relative_to(_smallest(row)), names)
    if axes[-1] != "scale_out":  # or a size of 8 would read as 8 nodes
        joined = joined.take(np.arange(len(joined.settings)), [f"{s}*1" for s in joined.settings])
    return joined


def _size(setting: str) -> float | None:
    """The number in `8` or `8 cores`."""
    match = _LEADING_NUMBER.fullmatch(setting)
    return float(match[1]) if match else None


def _smallest(row: Row) -> int:
    """By the settings' numbers or, where they have none, the slowest."""
    sizes = [size for size in map(_size, row.settings) if size is not None]
    return int(np.argmin(sizes) if len(sizes) == len(row.settings) else np.argmax(row.centre))


def node_prices(row: Row, given: Mapping[str, float] | None) -> dict[str, float]:
    """One node's price for each machine of the row that can be priced.

    `platform/size` takes its own price, or the size's, or the platform's times the size's number.
    """
    prices = {}
    for machine in {parse_setting(setting)[0] for setting in row.settings}:
        platform, _, size = machine.rpartition("/")
        number = _size(size)
        if not given or not machine:
            prices[machine] = number or 1.0
        elif machine in given or size in given:
            prices[machine] = given[machine if machine in given else size]
        elif platform in given and number:
            prices[machine] = given[platform] * number
    return prices


def host_prices(hosts: pl.DataFrame) -> dict[str, float]:
    """Mean price by host name and by label; cores stand in where no host has a price."""
    price = pl.col("price" if hosts["price"].is_not_null().any() else "cpu")
    labels = pl.concat_list("host", pl.col("labels").fill_null("").str.split("|"))
    named = hosts.select(name=labels, price=price).explode("name").drop_nulls()
    return dict(named.group_by(pl.col("name").str.strip_chars()).agg(pl.mean("price")).rows())
