"""A pod that holds its requests counts, whether or not its usage was collected."""

from dataclasses import replace

import numpy as np

from slackwater.core.fleet import Fleet
from slackwater.core.kubernetes import parse_container
from slackwater.predictors.demand.sizes import cpu_column


def with_blind_steps_filled(fleet: Fleet) -> Fleet:
    """A container's reading without usage takes its CPU of the day before, or else its request."""
    column = cpu_column(fleet)
    if column not in fleet or not any(map(parse_container, fleet.names)):
        return fleet
    blind = np.logical_and.reduce([np.isnan(flat) for flat in fleet.values.values()])
    rows = np.zeros(len(fleet), bool)
    for row, _, offsets in fleet.segments.pieces():
        np.logical_or.at(rows, row, blind[offsets] if np.ndim(row) else blind[offsets].any())
    if not rows.any():
        return fleet
    own, day = fleet.take(rows), fleet.steps_per_day
    usage, flat = own[column].copy(), fleet.values[column].copy()
    for start in range(day, fleet.steps, day):
        today = usage[:, start : start + day]
        np.copyto(today, usage[:, start - day :][:, : today.shape[1]], where=np.isnan(today))
    usage = np.where(np.isnan(usage), own.by_step("cpu_request"), usage)
    for row, steps, offsets in own.segments.pieces():
        flat[offsets] = np.where(blind[offsets], usage[row, steps], flat[offsets])
    return replace(fleet, values={**fleet.values, column: flat})
