"""Advice against the whole history, and within what a namespace admits."""

from itertools import product

import numpy as np
import polars as pl
import pytest

from slackwater.core.fleet import Fleet
from slackwater.core.settings.rightsize import Override, RightsizeSettings
from slackwater.core.tables.inputs import NAMESPACE_LIMITS
from slackwater.core.units import GIB, MIB
from slackwater.predictors.rightsizing import rules
from slackwater.predictors.rightsizing.advice import SizingContext, advise_fleet
from slackwater.predictors.rightsizing.backtest import AT_VPA, candidates
from slackwater.predictors.rightsizing.usage import FleetUsage
from slackwater.reports.text.advice import with_reasons

NEW_YEAR = 1_735_689_600  # 2025
WEB = "shop/Deployment/web"


def advised(resource, values, limits=(), settings=None, step_s=3600, **attributes):
    """The rows of every method."""
    series = dict.fromkeys((resource, f"{resource}_max"), np.atleast_2d(values))
    usage = FleetUsage(Fleet.of(series, start_s=NEW_YEAR, step_s=step_s, **attributes), resource)
    limits = pl.DataFrame(list(limits), NAMESPACE_LIMITS.schema, orient="row")
    given = SizingContext(RightsizeSettings(**settings or {}), namespace_limits=limits)
    methods = (name for name in candidates(usage) if not name.endswith(AT_VPA) and name != "vpa")
    return pl.concat(with_reasons(advise_fleet(usage, name, given), False) for name in methods)


def busy(days, on, hours=24):
    cpu = np.ones((days, 24))
    cpu[list(on), :hours] = 7
    return cpu.ravel()


@pytest.mark.parametrize(
    ("cpu", "reason"),
    [
        (busy(80, [30, 58]), "month's end"),
        (busy(40, [30], hours=2), "month's end"),
        (busy(20, [6, 13], hours=5), "every week or month"),
        (busy(80, [14, 45], hours=5), "every week or month"),
        (busy(70, [10]), "earlier in its history"),
        (busy(26, range(4, 11), hours=8), "earlier in its history"),
    ],
)
def test_an_older_busy_spell_stops_a_cut_but_raises_nothing(cpu, reason):
    rows = advised("cpu", cpu, cpu_request=8, cpu_limit=32, settings={"lower_limits": True})
    assert set(rows["request", "limit", "peak"].rows()) == {(7, 14, 7)}
    assert rows["reason"].str.contains(reason).all()
    assert set(advised("cpu", cpu, cpu_request=3)["request"]) == {3}


def test_a_single_short_burst_is_no_reason_to_keep_a_request():
    assert advised("cpu", busy(25, [8], hours=2), cpu_request=8)["request"].max() < 1.2


def test_no_workload_is_advised_less_than_its_mean_and_none_pays_for_anothers_peak():
    rng = np.random.default_rng(0)
    cpu = rng.lognormal(rng.normal(-1, 1, (30, 1)), rng.uniform(0.1, 3, (30, 1)), (30, 25 * 24))
    cpu[0, 100:124] = 5000
    requests = advised("cpu", cpu, cpu_request=6000)["request"].to_numpy().reshape(-1, 30)
    assert (requests >= cpu.mean(axis=1) * (1 - 1e-6)).all()
    assert (requests >= np.quantile(cpu[:, -48:], 0.7, axis=1)).all()


@pytest.mark.parametrize("since_restart", [4, 7, 20])
def test_a_leak_is_named_and_never_lowered(since_restart):
    days = np.arange(-20 * 24, 0) / 24
    memory = np.where(days >= -since_restart, 12.5 + 0.5 * days, 12) * GIB
    rows = advised(
        "memory",
        memory,
        memory_request=32 * GIB,
        memory_limit=64 * GIB,
        settings={"lower_limits": True},
    )
    assert set(rows["request", "limit", "unsafe"].rows()) == {(32 * GIB, 64 * GIB, None)}
    assert rows["warning"].str.contains("512 MiB a day, which may be a leak").all()
    tight = advised("memory", memory, memory_request=14 * GIB)
    assert tight["request"].to_list() == pytest.approx([16 * GIB] * len(tight), rel=0.01)
    assert tight["unsafe"].str.contains("within a week").all()


def test_noise_cycles_and_jumps_are_no_leaks():
    rng, hours = np.random.default_rng(1), np.arange(18 * 24)
    memory = 4 + rng.normal(0, 0.2, (60, len(hours)))
    memory[:20] += np.sin(hours / 24 * 2 * np.pi + rng.uniform(0, 7, (20, 1)))
    memory[20:40] += 2 * (hours > rng.integers(200, 420, (20, 1)))
    assert not advised("memory", memory * GIB, memory_request=16 * GIB)["warning"].count()


def test_growing_cpu_keeps_what_it_needs_in_a_month():
    rows = advised("cpu", 1 + 0.1 * np.arange(14 * 24) / 24, cpu_request=8)
    assert rows["request"].to_list() == pytest.approx([2.4 + 3] * len(rows), rel=0.01)


@pytest.mark.parametrize(("readings", "action"), [(1, "keep"), (2, "keep"), (6, "lower")])
def test_runs_that_are_hardly_sampled_lower_nothing(readings, action):
    seen = np.where(np.arange(6 * 288) % 12 < readings, 1.0, np.nan)
    job = {"names": ["shop/CronJob/sync/app#0"], "step_s": 300}
    assert set(advised("memory", 20 * MIB * seen, memory_request=2 * GIB, **job)["action"]) == {
        action
    }
    assert set(advised("cpu", 0.1 * seen, cpu_request=2, **job)["action"]) == {action}


def test_an_idle_workload_keeps_a_limit_under_which_it_can_start():
    for limit, left in ((2, 0.5), (0.2, 0.2)):
        rows = advised(
            "cpu",
            np.full(120, 0.002),
            cpu_request=0.1,
            cpu_limit=limit,
            settings={"lower_limits": True},
        )
        assert set(rows["limit"]) == {left}


def test_replicas_that_come_and_go_are_taken_to_be_autoscaled():
    cpu = np.full((2, 5 * 288), 0.6)
    cpu[1, np.arange(5 * 288) % 288 < 150] = np.nan
    web = {
        "names": [f"{WEB}/app#{n}" for n in range(2)],
        "owner": f"{WEB}/app",
        "cpu_request": 1,
        "step_s": 300,
    }
    assert set(advised("cpu", cpu, **web)["request"]) == {1}
    assert set(advised("cpu", cpu, autoscaled="other", **web)["request"]) == {0.6}
    told = {"overrides": {"shop/*": {"autoscaled": False}}}
    assert set(advised("cpu", cpu, settings=told, **web)["request"]) == {0.6}


def test_small_changes_are_held_back_unless_safety_needs_them():
    memory, requests = np.full((3, 120), 1000 * MIB), np.array([1200, 1100, 1045]) * MIB
    rows = advised("memory", memory, memory_request=requests).head(3)
    assert (rows["request"] / MIB).to_list() == [1200, 1100, 1150]
    rows = advised("memory", memory, memory_request=requests, settings={"min_change": 0}).head(3)
    assert set(rows["request"] / MIB) == {1150}


def test_a_pods_limit_range_and_a_shared_quota():
    pair = {"names": [f"{WEB}/a#0", f"{WEB}/b#0"], "cpu_request": 1}
    for least, action in ((0.5, "keep"), (0.1, "lower")):
        rows = advised(
            "cpu", np.full((2, 120), 0.1), [("shop", "cpu", "pod", "min", least)], **pair
        )
        assert set(rows["action"]) == {action}
    two = {"names": [f"{WEB}/a#0", f"{WEB}2/a#0"], "cpu_request": 1}
    rows = advised("cpu", np.full((2, 120), 2), [("shop", "cpu", "requests", "room", 1.5)], **two)
    assert rows["request"].head(2).to_list() == [2, 1]


def test_whatever_a_limit_range_admits_today_it_admits_after_the_advice():
    def admits(bounds, request, limit):
        within = (bounds.min or 0) <= request <= limit <= (bounds.max or np.inf)
        return within and limit <= (bounds.ratio or np.inf) * request + 1e-9

    today = [(1.0, 1.0), (1.0, 2.0), (0.7, 2.1), (0.5, 4.0)]
    ranges = product((None, 0.3), (None, 2.1, 4.0), (None, 1.0, 3.0, 10.0))
    for (request, limit), bounds, size, lower in product(
        today, ranges, (0.01, 0.9, 3.0, 9.0), (0, 1)
    ):
        if admits(bounds := rules.Bounds(*bounds), request, limit):
            known = (
                "cpu",
                request,
                limit,
                size,
                0,
                size,
                rules.Reason("covers"),
                size / 2,
                2 * size,
            )
            case = rules.WorkloadUsage(*known, bounds=bounds, guaranteed=request == limit)
            advice = rules.advise(case, Override(), lower)
            assert admits(bounds, advice.request, advice.limit)
            assert lower or advice.limit >= limit
