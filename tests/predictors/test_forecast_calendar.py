"""Forecasts follow the local clock, its weekends and the turn of the month."""

import numpy as np
import pandas as pd
import pytest

from slackwater.core.fleet import Fleet
from slackwater.predictors.forecast.run import forecast_fleet
from slackwater.predictors.forecast.target import Target


def forecast_of(use, first, last, hours, model="auto", **target):
    """The forecast from `last` on, of a series that is a function of local time; and the truth."""
    zone = target.get("zone", "UTC")
    past = pd.date_range(first, last, freq="h", tz="UTC", inclusive="left")
    future = pd.date_range(last, periods=hours, freq="h", tz="UTC")
    values = np.asarray(use(past.tz_convert(zone)), float)
    fleet = Fleet.of({"cpu": [values]}, start_s=int(past[0].timestamp()), step_s=3600)
    made = forecast_fleet(fleet, "cpu", hours, model, folds=2, target=Target(**target))
    return made.values[0], np.asarray(use(future.tz_convert(zone)), float)


@pytest.mark.parametrize(
    ("zone", "first", "last"),
    [
        ("Europe/Berlin", "2025-03-10", "2025-03-29"),  # the clocks go forward in the horizon
        ("Europe/Berlin", "2025-03-10", "2025-04-01"),
        ("Europe/Berlin", "2025-03-10", "2025-03-30 01:00"),
        ("America/New_York", "2025-10-10", "2025-11-01"),  # and back
        ("America/New_York", "2025-10-10", "2025-11-02 06:00"),
        ("America/New_York", "2025-10-10", "2025-11-02 07:00"),
        ("Asia/Kolkata", "2025-10-10", "2025-11-04"),
    ],
)
def test_a_job_at_nine_stays_at_nine_when_the_clocks_change(zone, first, last):
    values, truth = forecast_of(lambda t: t.hour == 9, first, last, 72, "by-hour", zone=zone)
    assert values[:, 0].tolist() == truth.tolist()


def test_the_weekend_is_the_local_one():
    def use(time):
        return 1 + 4 * (time.day_of_week < 5)

    zone = "Pacific/Auckland"
    values, truth = forecast_of(use, "2025-06-02", "2025-06-20", 72, "mixture", zone=zone)
    assert np.abs(values[:, 0] - truth).mean() < 0.2


def closing(time):
    return 1 + 9 * (time.is_month_end & (time.hour >= 20))


def test_a_surge_at_two_month_ends_is_expected_at_the_next():
    values, truth = forecast_of(closing, "2025-01-20", "2025-03-30", 72, zone="Asia/Tokyo")
    assert truth.max() == 10 and values[:, 0] == pytest.approx(truth, abs=0.1)


def test_a_surge_at_one_month_end_raises_only_the_upper_quantiles():
    values, _ = forecast_of(closing, "2025-02-10", "2025-03-30", 72, period=24)
    assert values[:, 0] == pytest.approx(1, abs=0.1)
    assert values[1, 1] == pytest.approx(10, abs=0.1)


def test_month_ends_mean_nothing_where_dates_are_not_real():
    values, _ = forecast_of(closing, "2025-01-20", "2025-03-30", 72, real_dates=False)
    assert values[:, 1].max() < 2
