from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest

from slackwater.core.backtest.splits import split
from slackwater.core.fleet import Fleet
from slackwater.core.settings.rightsize import Override, RightsizeSettings
from slackwater.core.units import GIB, MIB
from slackwater.predictors.rightsizing import baselines, rules
from slackwater.predictors.rightsizing.advice import SizingContext, advise_fleet
from slackwater.predictors.rightsizing.backtest import (
    AT_VPA,
    backtest,
    candidates,
    pooled,
    score_fold,
    winner,
    with_auto,
)
from slackwater.predictors.rightsizing.patches import patches
from slackwater.predictors.rightsizing.usage import FleetUsage
from slackwater.reports.text.advice import SENTENCES, with_reasons

DAY = 288
WEB = "shop/Deployment/web/app"


def steady(*levels, days=5):
    return np.repeat(np.array(levels, float)[:, None], int(days * DAY), axis=1)


def usage(resource, values, oom=None, **attributes):
    series = {resource: values} | ({} if oom is None else {"oom": oom})
    return FleetUsage(Fleet.of(series, **attributes), resource)


def killed_once(values):
    oom = np.full(values.shape, np.nan)
    oom[:, -2] = 1
    return oom


def advised(used, method="krr", held=True, throttled=0.0, host=None, **settings):
    shares = dict.fromkeys(used.fleet.names, throttled)
    given = SizingContext(RightsizeSettings(**settings), held, shares, {used.resource: host})
    return with_reasons(advise_fleet(used, method, given), used.normalised)


def one(used, **options):
    return advised(used, **options).row(0, named=True)


def test_krr_takes_the_largest_replica_and_adds_15_percent_to_memory():
    assert baselines.krr(usage("memory", steady(410, 300) * MIB, owner="web")) == [472 * MIB]
    cpu = steady(0.1, 0.1)
    cpu[0, :100] = 2  # 7% of one replica, and 3.5% of both
    assert baselines.krr(usage("cpu", cpu, owner="web")) == [2]
    assert baselines.krr(usage("cpu", steady(0))) == [0.01]


def test_vpa_takes_its_buckets_upper_edge_and_has_a_minimum_for_each_pod():
    assert baselines.vpa(usage("cpu", steady(1))) == pytest.approx([1.168])
    pair = usage("memory", steady(MIB, MIB), names=[f"{WEB}#0", "shop/Deployment/web/side#0"])
    assert list(baselines.vpa(pair)) == [125 * MIB] * 2


@pytest.mark.parametrize(("held", "recorded"), [(300, 400), (1000, 1200)])
def test_vpa_records_a_kill_as_a_higher_sample(held, recorded):
    values = steady(held) * MIB
    assert baselines.vpa(usage("memory", values, killed_once(values))) == baselines.vpa(
        usage("memory", steady(recorded) * MIB)
    )


@pytest.mark.parametrize("method", ["krr", "size", "room", "movement"])
def test_one_startup_peak_is_covered_however_long_ago(method):
    memory = steady(450, days=20) * MIB
    memory[0, 0] = GIB
    used = usage("memory", memory, memory_request=2 * GIB, memory_limit=4 * GIB)
    row = one(used, method=method, lower_limits=True)
    assert GIB < row["request"] <= row["limit"] < 2 * GIB


@pytest.mark.parametrize("days", [0.1, 5])
def test_a_kill_shows_a_need_of_at_least_the_limit(days):
    memory = steady(300, days=days) * MIB
    used = usage(
        "memory", memory, killed_once(memory), memory_request=256 * MIB, memory_limit=512 * MIB
    )
    row = one(used, lower_limits=True)
    assert (row["request"], row["limit"]) == (640 * MIB, 640 * MIB)
    assert "OOM-killed at 512 MiB" in row["reason"]


def test_throttled_usage_lowers_nothing():
    used = usage("cpu", steady(0.3), cpu_request=1, cpu_limit=2)
    row = one(used, throttled=0.4, lower_limits=True)
    assert (row["request"], row["limit"]) == (1, 2)
    assert "lower bound" in row["reason"]
    assert [one(used, lower_limits=lower)["limit"] for lower in (False, True)] == [2, 0.6]


def test_short_or_idle_history_never_gives_zero():
    brief = one(usage("cpu", np.ones((1, 2)), cpu_request=4))
    assert (brief["request"], brief["action"]) == (4, "keep")
    assert brief["reason"].startswith("insufficient data")
    idle = one(usage("cpu", steady(0), cpu_request=4))
    assert (idle["request"], idle["reason"][:4]) == (0.01, "idle")


def test_a_request_above_the_limit_or_the_largest_host_is_flagged():
    row = one(usage("memory", steady(30) * GIB, memory_limit=31 * GIB), host=32 * GIB)
    assert "exceeds today's limit" in row["warning"]
    assert "no host is this large (32 GiB at most)" in row["reason"]
    assert row["limit"] >= row["request"]


def test_replicas_are_sized_singly_and_counted_together():
    rows = advised(usage("memory", steady(500, 500) * MIB, owner="web", memory_request=GIB))
    assert rows["request"].to_list() == [575 * MIB] * 2
    assert rows["saving"].sum() == 2 * (1024 - 575) * MIB


def test_a_new_replica_inherits_the_history_of_those_it_replaced():
    memory = steady(900, 500) * MIB
    memory[0, -30:] = memory[1, :-30] = np.nan
    rows = advised(usage("memory", memory, owner="web", names=["old", "new"]))
    assert rows.select("workload", "request").rows() == [("new", 1035 * MIB)]


def test_what_an_autoscaler_scales_on_is_left_alone():
    for resource, level, action in (("cpu", 0.1, "keep"), ("memory", 200 * MIB, "lower")):
        used = usage(resource, steady(level), autoscaled="cpu", cpu_request=1, memory_request=GIB)
        assert one(used)["action"] == action


def test_guaranteed_pods_stay_guaranteed():
    sizes = {"cpu_request": 8, "cpu_limit": 8, "memory_request": GIB, "memory_limit": GIB}
    cpu = usage("cpu", steady(1.2), **sizes)
    assert one(cpu)["action"] == "keep"
    lowered = one(cpu, lower_limits=True)
    assert (lowered["request"], lowered["limit"]) == (3, 3)
    raised = one(usage("memory", steady(1000) * MIB, **sizes))
    assert raised["request"] == raised["limit"] == 1150 * MIB


def test_memory_that_may_not_be_all_that_is_held_is_only_raised():
    used = usage("memory", steady(200, 2000) * MIB, memory_request=GIB)
    assert advised(used, held=False)["action"].to_list() == ["keep", "raise"]


def test_a_container_without_a_limit_gets_one_only_on_request():
    used = usage("memory", steady(400) * MIB, names=[f"{WEB}#0"])
    assert [one(used, lower_limits=lower)["limit"] for lower in (False, True)] == [None, 500 * MIB]


def test_overrides_bound_advice_but_not_below_a_peak():
    used = usage("memory", steady(*[500] * 4) * MIB, names=list("abcd"), memory_request=2 * GIB)
    overrides = {
        "*": {"memory_min": "1Gi"},
        "b": {"skip": True},
        "[cd]": {"memory_min": "1Mi", "memory_max": "550Mi"},
        "d": {"memory_max": "400Mi"},
    }
    rows = advised(used, overrides=overrides)
    assert (rows["request"] / MIB).to_list() == [1024, 2048, 550, 575]
    assert rows["warning"].is_not_null().to_list() == [False, False, False, True]


def test_a_cronjob_between_runs_is_patched_but_saves_nothing_now():
    memory = steady(200, 200) * MIB
    memory[0, -100:] = np.nan
    owners = ["shop/CronJob/backup/app", "vm"]
    rows = advised(usage("memory", memory, names=[f"{owners[0]}#0", "vm"], owner=owners))
    assert rows["saving"].to_list() == [None, -230 * MIB]
    found, left = patches(rows)
    (patch,) = found
    (app,) = patch.body()["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    assert (app, left) == ({"name": "app", "resources": {"requests": {"memory": "230Mi"}}}, ["vm"])


def test_the_rules_are_safe_in_every_combination():
    peak, flags = 10.0, [(False, True)] * 3
    today = [(None, None), (None, 30.0), (5.0, None), (5.0, 10.0), (10.0, 10.0), (30.0, 30.0)]
    bounds = [{}, *({f"memory_{end}": n} for end in ("min", "max") for n in (4, 12, 50))]
    for (current, limit), size, bound, held, lower, killed in product(
        today, (None, 11.0, 40.0), bounds, *flags
    ):
        guaranteed = current is not None and current == limit
        basis = rules.Reason("above peak")
        case = rules.WorkloadUsage(
            "memory", current, limit, peak, 0, size, basis, peak + 1, peak + 3
        )
        case = replace(case, guaranteed=guaranteed, held=held, killed_at=8.0 if killed else None)
        advice = rules.advise(case, Override(**bound), lower)
        assert all(each.code in SENTENCES for each in advice.reasons + advice.warnings)
        assert advice.request == current or advice.request >= peak
        assert advice.limit is None or advice.limit >= (advice.request or 0)
        assert (lower and not killed) or advice.limit == limit or advice.limit > limit
        assert held or (advice.request or 0) >= (current or 0)
        assert not guaranteed or advice.request == advice.limit


def jumpy(resource, seed=0, days=15):
    """Workloads of many sizes, whose memory jumps by amounts that do not depend on size."""
    rng = np.random.default_rng(seed)
    levels = np.geomspace(200, 20_000, 40)[:, None]
    values = (levels + np.repeat(rng.exponential(150, (40, days)), 24, axis=1)) * MIB
    values = values if resource == "memory" else rng.gamma(2, levels / 1e4, values.shape)
    return usage(resource, values, step_s=3600)


@pytest.mark.parametrize("resource", ["cpu", "memory"])
def test_our_methods_reserve_no_more_than_the_baseline(resource):
    used = jumpy(resource)
    totals = {name: used.total(sizes) for name, sizes in candidates(used).items()}
    for name in totals.keys() - {"krr", "krr with floors", "vpa"}:
        budget = (
            totals["vpa"] if name.endswith(AT_VPA) else totals.get("krr with floors", totals["krr"])
        )
        assert 0.98 * budget < totals[name] <= budget


@pytest.mark.parametrize("resource", ["cpu", "memory"])
def test_sizes_in_a_backtest_do_not_depend_on_the_future(resource):
    used = jumpy(resource)
    changed = used.values.copy()
    changed[:, 240:] *= 5
    before, after = (
        score_fold(u, split(u.fleet, 240, 120)).filter(pl.col("model") != "vpa-daily")
        for u in (used, usage(resource, changed, step_s=3600))
    )
    assert before["reserved"].equals(after["reserved"])
    assert (after["excess"] > before["excess"]).all()


def test_the_backtest_chooses_our_method_only_where_it_wins():
    assert winner(backtest(jumpy("memory")), "memory") in ("size", "room", "movement")
    growing = np.geomspace(200, 20_000, 40)[:, None] * MIB * 1.022 ** (np.arange(360) / 24)
    assert winner(backtest(usage("memory", growing, step_s=3600)), "memory") == "krr"
    assert winner(backtest(usage("cpu", steady(1, days=2))), "cpu") == "krr"


def test_a_reported_fold_has_no_say_in_the_method_scored_on_it():
    used = jumpy("memory")
    grown = used.values.copy()
    grown[:, 240:] = np.nanmax(grown[:, :240], axis=1, keepdims=True) * 1.14  # just within KRR's
    before, after = (
        [score_fold(u, split(u.fleet, origin, 120)) for origin in (120, 240)]
        for u in (used, usage("memory", grown, step_s=3600))
    )
    assert winner(pooled(after[1:]), "memory") == "krr" != winner(pooled(before[:1]), "memory")
    for by_fold in (before, after):
        methods = ["krr", winner(pooled(before[:1]), "memory")]
        for rows, method in zip(with_auto(by_fold, "memory"), methods, strict=True):
            assert rows.filter(model="auto").row(0)[1:] == rows.filter(model=method).row(0)[1:]
    scores = backtest(usage("memory", grown, step_s=3600))
    assert scores.filter(model="auto")["excess"][0] > scores.filter(model="krr")["excess"][0]
    assert "auto" not in backtest(jumpy("memory", days=6))["model"]
