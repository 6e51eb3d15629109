"""Fleets that change, on hosts of 16 cores. Each workload uses 3.5, so that four share a host."""

import numpy as np
import pytest
from plan_cases import fleet_of, planned

from slackwater.core.units import DAY, WEEK
from slackwater.placement.pack import frames

HOURS = np.arange(20 * 24)
ALWAYS = HOURS >= 0


def during(first, stop):
    return (first <= HOURS) & (stop > HOURS)


def daily(first, stop):
    return (first <= HOURS % 24) & (stop > HOURS % 24)


def jobs(count, first, stop, length=3):
    """So many at once in those hours of every day, each under a new name."""
    starts = HOURS[daily(first, stop)][::length]
    return [during(start, start + length) for start in starts for _ in range(count)]


def summary(masks, host="cpu=16", until=None, cores=3.5, attributes=None, **options):
    cpu = np.where(masks, cores, np.nan)[:, :until]
    fleet = fleet_of(cpu, **{"cpu_request": np.ceil(cores)} | (attributes or {}))
    return frames.summary(planned(fleet, host, **{"horizon_s": WEEK} | options))


# The most that run at once in the coming week, and whether unnamed work earns a margin of a host.
FLEETS = {
    "nightly": (4 * [ALWAYS] + 12 * [daily(1, 4)], 16, 0),
    "two shifts": (12 * [daily(6, 18)] + 12 * [~daily(6, 18)], 12, 0),
    "one day a week": (4 * [ALWAYS] + 8 * [HOURS // 24 % 7 == 2], 12, 0),
    "lost yesterday": (4 * [ALWAYS] + 12 * [HOURS[-30] > HOURS], 16, 0),
    "retired": (4 * [ALWAYS] + 12 * [HOURS < 15 * 24], 4, 0),
    "one migration": (4 * [ALWAYS] + 12 * [HOURS > 15 * 24], 16, 0),
    "jobs that stopped": (4 * [ALWAYS] + jobs(12, 9, 18)[: 12 * 3 * 10], 4, 0),
    "one burst of jobs": (4 * [ALWAYS] + 12 * [during(300, 306)], 16, 0),
    "office hours": (4 * [ALWAYS] + jobs(12, 9, 18), 16, 1),
    "only jobs": (jobs(12, 9, 18), 12, 1),
    "renamed every four days": (jobs(12, 0, 24, length=96), 12, 1),
    "named by night, jobs by day": (12 * [daily(0, 6)] + jobs(12, 9, 18), 12, 1),
    "one more a day": (9 * [ALWAYS] + [24 * day <= HOURS for day in range(1, 20)], 35, 1),
}


@pytest.mark.parametrize("name", FLEETS)
def test_the_count_covers_all_that_will_run(name):
    masks, at_once, margin = FLEETS[name]
    plan, needed = summary(masks), -(-at_once // 4)
    assert needed <= plan["hosts"] <= needed + margin
    assert (
        sum(plan[f"hosts_for_{part}"] for part in ("today", "arrivals", "margin")) == plan["hosts"]
    )


@pytest.mark.parametrize("name", ["nightly", "office hours", "only jobs"])
def test_the_count_does_not_depend_on_the_hour_at_which_the_trace_ends(name):
    assert len({summary(FLEETS[name][0], until=-cut)["hosts"] for cut in range(1, 24, 4)}) == 1


def test_without_arrivals_the_backtest_says_what_it_left_out():
    closed, whole = (summary(FLEETS["office hours"][0], arrivals=on) for on in (False, True))
    assert closed["hosts"] == 1 and closed["demand_left_out"] == pytest.approx(0.53, abs=0.02)
    assert whole["demand_left_out"] == whole["overload"] == 0 and whole["newcomers"] > 200
    assert (whole["hosts_for_today"], whole["hosts_for_arrivals"]) == (1, 4)


def test_the_backtest_scores_a_surge_that_nobody_could_foresee():
    plan = summary(4 * [ALWAYS] + 12 * [HOURS[-80] <= HOURS])
    assert (plan["backtest_hosts"], plan["overload"], plan["hosts"]) == (1, 0.5, 4)


def test_arrivals_keep_their_size():
    assert 6 <= summary(jobs(6, 0, 24), cores=9)["hosts"] <= 7  # 54 cores would fit on four


def test_arrivals_need_memory_too():
    plan = summary(jobs(12, 9, 18), "cpu=64,memory=32", attributes={"memory_request": 16.0})
    assert (plan["hosts"], plan["binding"], plan["turned_away"]) == (7, "memory", 0)


def test_a_newcomer_without_memory_to_go_to_is_counted():
    masks = 2 * [ALWAYS] + 4 * [HOURS[-80] <= HOURS]
    plan = summary(masks, "cpu=64,memory=64", attributes={"memory_request": 16.0})
    assert (plan["backtest_hosts"], plan["newcomers"], plan["turned_away"]) == (1, 4, 0.5)


def test_workloads_that_never_run_together_take_turns_with_memory():
    masks = [daily(hour, hour + 4) for hour in range(0, 24, 4) for _ in range(4)]
    plan = summary(masks, "cpu=64,memory=32", attributes={"memory_request": 16.0})
    assert plan["hosts"] == 2


def test_growth_goes_on_for_as_long_as_the_horizon():
    masks = FLEETS["one more a day"][0]
    assert 15 <= summary(masks, horizon_s=30 * DAY)["hosts"] <= 19  # 58 workloads


def test_a_scheduler_that_is_blind_to_shifts_needs_more_hosts():
    plan = summary(24 * [daily(6, 18)] + 24 * [~daily(6, 18)])
    assert plan["hosts"] == 6 < plan["hosts_if_unmanaged"] <= 12
