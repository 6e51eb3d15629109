import numpy as np
import pytest
from plan_cases import HOURS, fleet_of, noisy, planned

from slackwater.core.errors import NotApplicable
from slackwater.core.units import DAY, HOUR
from slackwater.placement.pack import frames, needs, risk
from slackwater.placement.pack.comparison import COMPARED
from slackwater.placement.pack.parameters import RISK
from slackwater.reports.text.plan import notes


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
    assert (plan.margin, len(plan.packing), plan.backtest.realized.figures()["overload"]) == (
        1,
        4,
        0,
    )


def comings_and_goings():
    """Wandering residents, jobs of eight hours, and services that join."""
    cpu, hours = wandering(90, HOURS), np.arange(HOURS)
    for row in range(24, 84):
        cpu[row, hours // 4 != row - 24] = np.nan
    for row in range(84, 90):
        cpu[row, hours < 40 * (row - 84) + 20] = np.nan
    return cpu


@pytest.mark.parametrize("policy", [None, *COMPARED])
@pytest.mark.parametrize("options", [{}, {"arrivals": False}, {"hosts": 6}], ids=str)
def test_the_backtest_is_the_plan_of_its_day_whatever_came_after(policy, options):
    cpu = comings_and_goings()
    changed = cpu.copy()
    changed[:, -48:] *= 1.5
    first, second = (
        planned(fleet_of(c, cpu_request=3.0), "cpu=8", policy=policy, **options).backtest
        for c in (cpu, changed)
    )
    assert first.policy == second.policy
    assert second.realized.load == pytest.approx(1.5 * first.realized.load, rel=1e-5)


def test_the_backtest_is_what_a_user_would_have_been_told_by_a_rule_that_won():
    """Later days on which the rule fails must not take it out of the backtest."""
    cpu = np.where(np.arange(HOURS) < 100 + 4 * np.arange(16)[:, None], 1, 1.9)
    cpu[:, 5] = 2
    changed = cpu.copy()
    changed[:, -48:] *= 1.2
    calm, stormy = (planned(fleet_of(c), "cpu=8") for c in (cpu, changed))
    assert calm.backtest.policy == stormy.backtest.policy != "joint"
    assert len(calm.backtest.realized.load) == len(stormy.backtest.realized.load) == 4
    assert stormy.backtest.realized.by_host.mean() == 1 and len(stormy.packing) > 4


def test_the_margin_grows_with_the_horizon():
    fleet = fleet_of(wandering(60, 30 * 24))
    margins = [planned(fleet, "cpu=12", horizon_s=days * DAY).margin for days in (7, 30, 90)]
    assert margins[0] < margins[1] < margins[2]
    steady = planned(fleet_of(np.ones((8, 30 * 24))), "cpu=8", horizon_s=90 * DAY)
    assert steady.margin == pytest.approx(1 + RISK.drift * (9**0.5 - 1))


def test_a_backtest_that_went_over_the_risk_raises_todays_margin():
    cpu = np.full((40, HOURS), 0.8)
    cpu[:, -10:-5] = 1  # only the latest trial sees this
    plan = planned(fleet_of(cpu), "cpu=8", policy="joint")
    assert plan.backtest.realized.figures()["overload"] > 0.01
    assert plan.margin == pytest.approx(1.25, abs=0.02)


def test_a_trial_counts_only_for_the_time_that_has_passed():
    fill = np.r_[np.full(48, 0.9), np.full(48, 1.2)][None]
    trial = risk.CalibrationFold(0.9, fill, np.arange(96) * HOUR)

    def margin(now_s):
        return risk.margin([trial.until(now_s)], 0.01, HOUR, DAY)

    assert margin(2 * DAY) == 1
    assert margin(4 * DAY) == pytest.approx(1.3, abs=0.01)
    assert margin(HOUR) == pytest.approx(RISK.untested_margin)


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
    growth = needs.growth(planned(fleet_of([2.0] * 40), "cpu=8"), [0.5], 8)
    assert growth["hosts"].to_list()[::4] == [10, 15, 23] and not growth["backtested"].any()
