"""Where a trace ends."""

import numpy as np

from slackwater.core.fleet import Fleet
from slackwater.core.silence.parameters import SILENCE, grace_s
from slackwater.core.silence.runs import Runs, cadences
from slackwater.core.units import WEEK


def end_of_trace(fleet: Fleet) -> int:
    """The number of steps that belong to the trace, without stray rows and late exports."""
    runs = Runs.of(fleet.segments, fleet.steps)
    heads = runs.merged(cadences(runs, fleet)[1] & ~runs.is_last).heads(fleet.steps)
    last_stops = runs.stop[runs.is_last]

    def few_after(end: int, usual: float) -> bool:
        return int(np.count_nonzero(last_stops > end)) <= max(SILENCE.stragglers * usual, 1)

    read = np.flatnonzero(heads)
    pauses, later = np.diff(read) - 1, np.cumsum(heads[::-1])[::-1]
    usual_pause = np.maximum.accumulate(np.r_[grace_s(fleet.step_s) / fleet.step_s / 2, pauses])
    for end in read[:-1][pauses > 2 * usual_pause[:-1]] + 1:
        if later[end] <= max(SILENCE.stray_share * later[0], 1) < end and few_after(
            end, heads.max()
        ):
            heads = heads[:end]
            break
    most_later = np.maximum.accumulate(heads[::-1])[::-1]
    for end in (
        np.flatnonzero(most_later[1:] <= SILENCE.stragglers * heads.max(initial=0)) + 1
    ).tolist():
        if heads[end] < heads[end - 1] and len(heads) - end <= min(
            SILENCE.max_outage_s / fleet.step_s, end
        ):
            # A fleet that shrinks this far every night or weekend has not stopped reporting.
            usual = np.quantile(heads[max(end - WEEK // fleet.step_s, 0) : end], 0.05)
            if most_later[end] <= SILENCE.stragglers * usual and few_after(end, usual):
                return end
    return len(heads)
