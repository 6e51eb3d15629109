import numpy as np
import pytest
from plan_cases import HOURS, fleet_of, noisy, planned

from slackwater.core.errors import NotApplicable
from slackwater.core.units import DAY, HOUR
from slackwater.placement.plans import frames, risk
from slackwater.placement.plans.notes import notes


def wandering(count, hours):
    """Levels that drift, so that the future always lies a little outside the past."""
    steps = np.random.default_rng(0).normal(0, 0.03, (count, hours))
    return np.exp(steps.cumsum(axis=1)).clip(0, 4) * (0.8 + 0.2 * noisy(count, 0, hours))


def test_the_margin_makes_the_risk_hold_on_unseen_days():
    cpu = wandering(120, HOURS + 48)
    plan = planned(fleet_of(cpu[:, :HOURS]), "cpu=12")
    assert plan.margin > 1.02
    assert (plan.packing.load(cpu[:, HOURS:]) > 12).mean() <= 0.02


def test_a_fleet_that_repeats_itself_gets_no_margin_and_fills_its_hosts_exactly():
    plan = planned(fleet_of([0.8] * 40), "cpu=8")
    assert (plan.margin, len(plan.packing), plan.backtest.figures()["overload"]) == (1, 4, 0)


def test_the_backtest_is_the_plan_of_its_day_whatever_came_after():
    cpu = wandering(40, HOURS)
    changed = cpu.copy()
    changed[:, -48:] = 1.5 * cpu[:, -48:]
    first, second = (planned(fleet_of(c), "cpu=8", policy="joint") for c in (cpu, changed))
    assert second.backtest.load == pytest.approx(1.5 * first.backtest.load, rel=1e-5)
    assert second.backtest.figures()["overload"] > 0.01


def test_a_backtest_that_went_over_the_risk_raises_todays_margin():
    cpu = np.full((40, HOURS), 0.8)
    cpu[:, -10:-5] = 1  # only the latest trial sees this
    plan = planned(fleet_of(cpu), "cpu=8", policy="joint")
    assert plan.backtest.figures()["overload"] > 0.01
    assert plan.margin == pytest.approx(1.25, abs=0.02)


def test_a_trial_counts_only_for_the_time_that_has_passed():
    fill = np.r_[np.full(48, 0.9), np.full(48, 1.2)][None]
    trial = risk.Trial(0.9, fill, np.arange(96) * HOUR)
    assert risk.margin([trial], 0.01, 2 * DAY, HOUR) == 1
    assert risk.margin([trial], 0.01, 4 * DAY, HOUR) == pytest.approx(1.3, abs=0.01)
    assert risk.margin([trial], 0.01, HOUR, HOUR) == risk.UNTESTED_MARGIN


def test_risk_may_not_be_piled_on_one_host():
    assert risk.holds(np.full(10, 0.01), 0.01)
    assert not risk.holds(np.r_[0.05, np.zeros(9)], 0.01)


def test_more_risk_takes_fewer_hosts():
    fleet = fleet_of(noisy(80))
    counts = [len(planned(fleet, "cpu=8", risk=share).packing) for share in (0.002, 0.02, 0.2)]
    assert counts[0] > counts[1] > counts[2]


def test_a_rule_that_wins_its_backtest_is_used():
    # Jumps teach the default a wide margin; the peaks, set by an early spike, always held.
    cpu = np.where(np.arange(HOURS) < 100 + 8 * np.arange(16)[:, None], 1, 1.9)
    cpu[:, 5] = 2
    plan = planned(fleet_of(cpu), "cpu=8")
    assert (len(plan.packing), frames.summary(plan)["rule_won"]) == (4, True)
    assert len(planned(fleet_of(cpu), "cpu=8", policy="joint").packing) > 4


def test_a_new_workload_counts_at_its_full_request():
    cpu = np.full((5, HOURS), 0.1)
    cpu[:4, :-48] = np.nan
    plan = planned(fleet_of(cpu, cpu_request=6.0), "cpu=8")
    assert len(plan.packing) == 4 and frames.summary(plan)["too_new"] == 4


def test_a_day_of_history_gives_a_plan_by_request_without_a_backtest():
    plan = planned(fleet_of(noisy(9, hours=24) / 9, cpu_request=4.0), "cpu=8")
    assert len(plan.packing) == 5 and plan.backtest is None
    assert any("no backtest" in note for note in notes(plan))


def test_an_outage_of_the_monitoring_does_not_dilute_the_risk():
    cpu = np.ones((2, HOURS))
    cpu[:, 100:200] = np.nan
    weights = planned(fleet_of(cpu), "cpu=8").problem.demand.weights
    assert not weights[100:200].any() and weights.sum() == pytest.approx(1)


def test_a_horizon_far_beyond_the_history_is_refused():
    with pytest.raises(NotApplicable, match="far beyond the 10 days of history"):
        planned(fleet_of([1.0]), "cpu=8", horizon_s=365 * DAY)


def test_the_workload_that_bursts_is_named_as_the_driver():
    cpu = np.ones((6, HOURS))
    cpu[3, ::20] = 5
    top = frames.drivers(planned(fleet_of(cpu), "cpu=8", hosts=1)).row(0, named=True)
    assert top["workload"] == "w00003" and top["backtest_share"] > 0.99


def test_growth_compounds_and_is_labelled():
    growth = frames.growth(planned(fleet_of([2.0] * 40), "cpu=8"), [0.5], 2)
    assert growth["hosts"].to_list() == [10, 15, 23] and not growth["backtested"].any()
