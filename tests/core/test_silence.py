import numpy as np
import pytest

from slackwater.core.aggregates import total_use
from slackwater.core.fleet import Fleet
from slackwater.core.silence import Silence, fill_around
from slackwater.core.silence.trace_end import end_of_trace

HOUR, DAY = 12, 288
STEPS = np.arange(15 * DAY)
END = len(STEPS)
ALWAYS = STEPS >= 0
AT_NIGHT = (STEPS % DAY >= 2 * HOUR) & (STEPS % DAY < 4 * HOUR)


def fleet_of(*masks, **attributes):
    return Fleet.of({"cpu": np.where(masks, 1.0, np.nan)}, **attributes)


def during(first, stop):
    return (first <= STEPS) & (stop > STEPS)


CASES = {
    "a nightly job by day": ([AT_NIGHT], "between runs"),
    "a nightly job that skipped a night": ([AT_NIGHT & (STEPS < END - DAY)], "between runs"),
    "a nightly job gone for five nights": ([AT_NIGHT & (STEPS < END - 5 * DAY)], "ended"),
    "a weekly job": ([AT_NIGHT & (STEPS // DAY % 7 == 2)], "between runs"),
    "weekdays only, on a Sunday": (5 * [(STEPS // DAY + 6) % 7 < 5], "between runs"),
    "sampled every hour": ([STEPS % HOUR == 1], "sampled slowly"),
    "a late scrape": ([STEPS < END - 3], "lost"),
    "many lost since yesterday": (8 * [STEPS < END - DAY - 7], "lost"),
    "lost one after another": ([END - HOUR * n > STEPS for n in range(2, 12)], "lost"),
    "one lost for some hours": ([STEPS < END - 5 * HOUR], "lost"),
    "one gone for two days": ([STEPS < END - 2 * DAY], "ended"),
    "many gone for four days": (8 * [STEPS < END - 4 * DAY], "ended"),
    "a job that ran once": ([during(END - DAY, END - DAY + HOUR)], "ended"),
}


@pytest.mark.parametrize("case", CASES)
def test_why_a_workload_is_silent(case):
    masks, state = CASES[case]
    states = Silence.of(fleet_of(ALWAYS, ALWAYS, *masks)).states.tolist()
    assert states == ["running"] * 2 + [state] * len(masks)


@pytest.mark.parametrize("ago", [4, 3 * HOUR, 30 * HOUR])
def test_workloads_that_others_replaced_have_ended(ago):
    silence = Silence.of(fleet_of(*6 * [END - ago > STEPS], *6 * [END - ago <= STEPS]))
    assert silence.known.tolist() == [False] * 6 + [True] * 6
    assert set(total_use(silence.filled, "cpu")[0]) == {6}


def test_among_short_jobs_a_short_silence_is_an_end():
    jobs = [during(first, first + 2) for first in range(END - DAY, END, 2)]
    assert Silence.of(fleet_of(*jobs)).known.sum() == 1


def test_where_long_jobs_end_all_the_time_only_a_large_loss_is_an_outage():
    jobs = [during(first, first + 4 * DAY) for first in range(0, END - 4 * DAY, 3 * HOUR)]
    states = Silence.of(fleet_of(*jobs, *12 * [STEPS < END - 2 * HOUR])).states.tolist()
    assert states == ["ended"] * len(jobs) + ["lost"] * 12


def test_an_autoscaler_keeps_its_peak_count_whatever_its_pods_are_called():
    daily = [during(day * DAY + 8 * HOUR, day * DAY + 18 * HOUR) for day in range(15)]
    fleet = fleet_of(ALWAYS, *np.repeat(daily, 3, axis=0), owner="web", autoscaled="cpu")
    assert Silence.of(fleet).states.tolist() == ["running"] + ["ended"] * 42 + ["scaled in"] * 3


def test_slow_samples_and_missed_scrapes_cover_their_gaps_but_pauses_do_not():
    silence = Silence.of(fleet_of(STEPS % 3 == 0, STEPS % 50 != 7, AT_NIGHT, STEPS % 12 < 3))
    assert silence.cadence_s.tolist() == [900, 300, 300, 300]
    assert silence.filled.steps_read().tolist() == [END, END, AT_NIGHT.sum(), END // 4]


def test_a_long_outage_is_filled_from_the_day_before():
    cpu = np.tile(STEPS % DAY, (5, 1)).astype(float)
    holed = cpu.copy()
    holed[1:, 5 * DAY + 9 : 7 * DAY + 40] = holed[1:, -DAY - 5 :] = np.nan
    np.testing.assert_array_equal(Silence.of(Fleet.of({"cpu": holed})).filled["cpu"], cpu)


def test_the_past_is_filled_without_knowing_who_comes_back():
    origin, pause = 8 * DAY, during(8 * DAY - 30 * HOUR, 8 * DAY + 5)
    back, gone = (fleet_of(ALWAYS, *4 * [~pause & later]) for later in (ALWAYS, origin > STEPS))
    pasts = [fill_around(fleet, origin).window(0, origin)["cpu"] for fleet in (back, gone)]
    np.testing.assert_array_equal(*pasts)


@pytest.mark.parametrize(
    ("masks", "end"),
    [
        ([*20 * [STEPS < END - 20], ALWAYS], END - 20),
        ([*3 * [STEPS < 9 * DAY], STEPS == END - 1], 9 * DAY),
        ([(STEPS < 9 * DAY) | (STEPS == END - 1)], 9 * DAY),
        ([*15 * [STEPS < END - 20], *5 * [ALWAYS]], END),
        ([*40 * [AT_NIGHT], ALWAYS], END),
        ([*40 * [(STEPS // DAY + 6) % 7 < 5], ALWAYS], END),
        ([*40 * [STEPS < 9 * DAY], ALWAYS], END),
        (20 * [~during(END - 2 * DAY, END - 3)], END),
    ],
    ids=[
        *("a late export", "a stray workload", "a stray row", "an outage of a part"),
        *("a quiet night", "a quiet weekend", "a fleet that shrank", "back from an outage"),
    ],
)
def test_where_the_trace_ends(masks, end):
    assert end_of_trace(fleet_of(*masks)) == end
