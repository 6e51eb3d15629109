import time

import numpy as np
import pytest

from slackwater.core.units import DAY, HOUR
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.predictions import Predictions
from slackwater.placement.replay.engine import replay
from slackwater.placement.replay.simulation_input import SimulationInput


class Told(Predictions):
    """Each job's run time, give or take a little."""

    def __init__(self, run_s):
        self.run_s = run_s

    def run_times(self, job):
        return self.run_s[job.index] * np.array([0.99, 1, 1.01])


def starts(policy, hosts, predictions=None, **jobs):
    jobs.setdefault("time_limit_s", jobs["run_s"])
    return replay(SimulationInput.of(jobs, hosts), policy, predictions).jobs["started_s"].to_list()


def plain_easy(submitted_s, run_s, limit_s, cpu, cores):
    """The textbook algorithm on one pooled machine."""
    started, now_s = np.full(len(cpu), np.inf), 0
    while np.isinf(started).any():
        shadow_s = None
        for job in np.flatnonzero(np.isinf(started) & (submitted_s <= now_s)):
            running = np.isfinite(started) & (started + run_s > now_s)
            fits, due_s = cpu[job] <= cores - cpu[running].sum(), started + limit_s
            if shadow_s is None and not fits:
                free = {t: cores - cpu[running & (due_s > t)].sum() for t in due_s[running]}
                shadow_s = min(t for t in free if free[t] >= cpu[job])
                extra = free[shadow_s] - cpu[job]
            elif fits and (shadow_s is None or now_s + limit_s[job] <= shadow_s):
                started[job] = now_s
            elif fits and cpu[job] <= extra:
                started[job], extra = now_s, extra - cpu[job]
        now_s = min(t for t in (*submitted_s, *(started + run_s), np.inf) if t > now_s)
    return started.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_easy_is_the_textbook_algorithm(seed):
    random, count = np.random.default_rng(seed), 120
    submitted_s, run_s = np.sort(random.integers(0, 900, count)), random.integers(1, 60, count)
    limit_s, cpu = run_s * random.integers(1, 4, count), random.choice([1, 1, 2, 5, 9, 16], count)
    jobs = {"submitted_s": submitted_s, "run_s": run_s, "time_limit_s": limit_s, "cpu": cpu}
    assert starts("easy", Hosts.of(16), **jobs) == plain_easy(submitted_s, run_s, limit_s, cpu, 16)


def test_a_long_job_is_kept_off_the_reserved_hosts_only():
    jobs = {"run_s": [10, 5, 100, 100], "cpu": [3, 4, 1, 1], "core": [2, 2, 1, 2], "spread": True}
    assert starts("easy", Hosts.of([4, 4, 4]), **jobs) == [0, 10, 0, 15]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("policy", ["easy", "sjbf"])
def test_later_jobs_never_delay_the_first_in_the_queue(policy, seed):
    random, count = np.random.default_rng(seed), 40
    jobs = {
        "run_s": random.integers(1, 50, count),
        "cpu": random.integers(1, 5, count),
        "memory": random.integers(1, 5, count),
        "core": random.integers(1, 4, count),
        "spread": random.random(count) < 0.5,
    }
    hosts = Hosts.of([8, 8, 4, 4], 8)
    in_turn, backfilled = starts("fifo", hosts, **jobs), starts(policy, hosts, **jobs)
    first = np.flatnonzero(in_turn)[0]
    assert backfilled[first] == in_turn[first] and backfilled != in_turn


def test_a_reservation_among_many_components_takes_little_time():
    def seconds(nodes):
        jobs = {
            "submitted_s": np.arange(502),
            "run_s": [DAY, 1] + [0.5] * 500,
            "core": [nodes, nodes] + [1] * 500,
            "cpu": [1, 2] + [1] * 500,
            "spread": True,
        }
        began = time.process_time()
        assert starts("easy", Hosts.of([2] * nodes), **jobs) == [0, DAY, *range(2, 502)]
        return time.process_time() - began

    seconds(2)  # compiles
    assert seconds(10_000) < 5


def test_sjbf_gives_a_gap_to_the_shortest():
    jobs = {"run_s": [10, 10, 8, 2], "cpu": [3, 4, 1, 1]}
    assert starts("easy", Hosts.of(4), **jobs) == [0, 10, 0, 8]
    assert starts("sjbf", Hosts.of(4), **jobs) == [0, 10, 2, 0]


def test_predictions_fill_a_gap_that_time_limits_leave_empty():
    run_s = [2 * DAY, HOUR, 5 * HOUR]
    jobs = {"run_s": run_s, "cpu": [3, 4, 1], "submitted_s": [0, 1, HOUR], "time_limit_s": 2 * DAY}
    assert starts("easy", Hosts.of(4), **jobs)[1:] == [2 * DAY, 2 * DAY + HOUR]
    assert starts("backfill", Hosts.of(4), Told(run_s), **jobs)[1:] == [2 * DAY, HOUR]


def test_wrong_predictions_cannot_put_a_wide_job_off_for_ever():
    count = 200
    jobs = {
        "submitted_s": [0, 1, *(300 * np.arange(1, count))],
        "run_s": [1000] * (count + 1),
        "cpu": [1, 8] + [1] * (count - 1),
    }
    believed = Told([1000, 1000] + [1] * count)
    assert starts("backfill:head_start=0s", Hosts.of(8), believed, **jobs)[1] <= 2000


def test_fair_share_prefers_the_tenant_that_used_less_until_that_is_forgotten():
    def last_two(policy):
        jobs = {"tenant": list("abab"), "run_s": [10 * HOUR, HOUR, 1, 1]}
        return starts(policy, Hosts.of(1), submitted_s=[0, 1, 2, 3], **jobs)[2:]

    assert last_two("fair-share") == [11 * HOUR + 1, 11 * HOUR]
    assert last_two("fair-share:half_life=10m") == [11 * HOUR, 11 * HOUR + 1]
    assert last_two("fair-share:weights=a=100") == [11 * HOUR, 11 * HOUR + 1]
