"""A plan of when each waiting job starts, on the summed resources of a queue's hosts."""

import numba
import numpy as np

from slackwater.placement.cluster.job import SLOTS
from slackwater.placement.policies.orders._reservation import DEMAND, DUE, HOST

SOON_S = 1.0  # when a job that is past its limit is taken to end


@numba.njit(cache=True)
def next_to_start(
    free: np.ndarray,
    endings: np.ndarray,
    allowed: np.ndarray,
    now_s: float,
    window_s: float,
    jobs: np.ndarray,
    tried: int,
) -> int:
    """The first job after the `tried` ones that can start now and delay none before it; or -1.

    `jobs` has a row of cores, memory, GPUs and time limit for each, the highest priority first.
    One that cannot start within the window gets no reservation.
    """
    last = len(jobs) - 1
    while last >= tried and not _fits(jobs[last], free):
        last -= 1
    if last < tried:
        return -1
    # `room[step]` is free from `times[step]` until the next of them.
    times = np.empty(len(endings) + last + 2)
    room = np.empty((len(times), SLOTS))
    times[0], room[0], steps = now_s, free, 1
    for ending in endings:
        if allowed[int(ending[HOST])]:
            due_s = max(ending[DUE], now_s + SOON_S)
            if due_s > times[steps - 1]:
                times[steps], room[steps] = due_s, room[steps - 1]
                steps += 1
            room[steps - 1] += ending[DEMAND : DEMAND + SLOTS]
    for number in range(last + 1):
        job, start, stop = jobs[number], 0, 0
        while stop < steps and start < steps and times[stop] < times[start] + job[SLOTS]:
            # One that was tried is known not to fit on the hosts as they are.
            if not _fits(job, room[stop]) or (stop == 0 and number < tried):
                start = stop + 1
            stop += 1
        if start == 0:
            return number
        if start == steps or times[start] > now_s + window_s:
            continue
        end_s = times[start] + job[SLOTS]
        if stop == steps or times[stop] > end_s:
            for step in range(steps, stop - 1, -1):
                times[step] = times[step - 1]
                for resource in range(SLOTS):
                    room[step, resource] = room[step - 1, resource]
            times[stop], steps = end_s, steps + 1
        for step in range(start, stop):
            for resource in range(SLOTS):
                room[step, resource] -= job[resource]
    return -1


@numba.njit(cache=True, inline="always")
def _fits(job: np.ndarray, room: np.ndarray) -> bool:
    return job[0] <= room[0] and job[1] <= room[1] and job[2] <= room[2]
