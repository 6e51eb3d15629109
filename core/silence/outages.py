"""The gaps in which the collector lost a workload that went on running."""

import numpy as np

from slackwater.core.fleet import TOO_NEW_S, Fleet
from slackwater.core.silence.parameters import SILENCE, grace_s
from slackwater.core.silence.runs import Runs, covering
from slackwater.core.units import HOUR, MINUTE, WEEK


def _young(runs: Runs, fleet: Fleet) -> np.ndarray:
    """Mask of the runs that end within three days of a birth. One at the start may be any age."""
    born = fleet.spans()[0][runs.row]
    return (born > 0) & ((runs.stop - born) * fleet.step_s < TOO_NEW_S)


def _separate_ends(runs: Runs, among: np.ndarray, fleet: Fleet) -> int:
    """In how many hours some of these last runs ended. Those of one hour may be one outage."""
    gone = among & (runs.gap * fleet.step_s >= grace_s(fleet.step_s)) & ~fleet.stated[runs.row]
    return len(np.unique(runs.stop[gone] * fleet.step_s // HOUR))


def short_lived(runs: Runs, fleet: Fleet) -> np.ndarray:
    """Mask of the last runs of young workloads, in a fleet in which short lives are usual."""
    young = runs.is_last & _young(runs, fleet)
    return young & (_separate_ends(runs, young, fleet) >= SILENCE.min_ends)


def _turns_over(runs: Runs, fleet: Fleet) -> bool:
    """Whether even the older workloads end so often that only a large outage stands out."""
    older = runs.is_last & ~_young(runs, fleet) & ~fleet.stated[runs.row]
    lately = older & (runs.gap * fleet.step_s <= WEEK)
    ends = _separate_ends(
        runs, lately & (runs.gap * fleet.step_s > SILENCE.max_lone_outage_s), fleet
    )
    return ends >= max(SILENCE.min_ends, SILENCE.turnover * np.count_nonzero(lately))


def outages(runs: Runs, passing: np.ndarray, fleet: Fleet) -> np.ndarray:
    """Mask of the gaps in which the collector lost a workload.

    It had been there all day, it does not pause at that hour as a habit, and nothing took its
    place. Several fell silent together, or else it is not yet known whether this one comes back.
    """
    gap_s, day, steps = runs.gap * fleet.step_s, fleet.steps_per_day, fleet.steps
    if not len(gap_s):
        return np.zeros(0, bool)
    start, stop = (runs.row * (steps + 1) + step for step in (runs.start, runs.stop))
    there = np.cumsum(stop - start)
    edges = np.column_stack([start, stop]).ravel()
    so_far = np.column_stack([there - (stop - start), there]).ravel()
    looked_back = np.minimum(max(day, 3), runs.stop)
    steady = (
        there - np.interp(stop - looked_back, edges, so_far) >= SILENCE.steady_share * looked_back
    )
    steady &= (gap_s > 0) & ((looked_back >= day) | (runs.gap <= looked_back))
    hour = (runs.stop % day * fleet.step_s + HOUR // 2) // HOUR % 24
    _, habit, times = np.unique((runs.row * 24 + hour)[steady], False, True, True)
    steady[steady] = times[habit] == 1
    steady &= (gap_s <= SILENCE.max_outage_s) & ~passing

    heads, near = runs.heads(steps), max(15 * MINUTE // fleet.step_s, 1)
    stops = np.sort(runs.stop[steady])
    together = np.searchsorted(stops, runs.stop + near, "right")
    together -= np.searchsorted(stops, runs.stop - near)
    if _turns_over(runs, fleet):
        suspect = steady & (together >= SILENCE.large_outage_share * heads[runs.stop - 1])
    else:
        several = together >= np.minimum(SILENCE.min_outage_workloads, heads[runs.stop - 1])
        suspect = steady & (several | runs.is_last & (gap_s <= SILENCE.max_lone_outage_s))
    probe = np.where(runs.is_last, steps - 1, (runs.stop + runs.resume) // 2).clip(0, steps - 1)
    before = probe - ((probe - runs.stop) // day + 1) * day
    fallen = heads[np.where(before < 0, runs.stop - 1, before)] - heads[probe]
    return suspect & (
        2 * fallen >= covering(runs.stop[suspect], runs.resume[suspect], steps)[probe]
    )


def just_silent(runs: Runs, fleet: Fleet) -> np.ndarray:
    """Mask of the last runs whose silence is too short to tell from a late scrape.

    That does not hold for a large part of the fleet that falls silent as others take its place.
    """
    recent = runs.is_last & (runs.gap > 0) & ~fleet.stated[runs.row]
    recent &= runs.gap * fleet.step_s < grace_s(fleet.step_s)
    heads, count = runs.heads(fleet.steps), np.count_nonzero(recent)
    before = heads[-fleet.steps_per_day :][:1].sum()
    replaced = (
        count >= max(SILENCE.min_outage_workloads, SILENCE.stragglers * before)
        and heads[-1] >= before
    )
    return recent & (not replaced or fleet.steps < fleet.steps_per_day)
