import polars as pl

from slackwater.features.arrivals.targets import LIFETIME
from slackwater.reports.text.arrivals import accuracy, durations


def scores(*rows):
    return pl.DataFrame(rows, ["model", "slice", "metric", "value", "count"], orient="row")


def test_accuracy_is_given_against_the_strongest_baseline_that_answered_every_case():
    found = {"learned": 0.9, "last-similar": 0.7, "majority": 0.95}
    rows = [(model, "all", "accuracy", value, 100) for model, value in found.items()]
    said = accuracy(scores(*rows, ("user-estimate", "all", "accuracy", 1.0, 3)), LIFETIME)
    assert "90.0%" in said and "worse than 95.0% for always naming the commonest range" in said


def test_a_loss_on_run_times_or_on_the_time_left_is_said():
    run, left = durations(
        scores(
            ("learned", "all", "mean_factor", 2.0, 9),
            ("last-similar", "all", "mean_factor", 2.5, 9),
            ("learned", "all", "typical_factor", 1.51, 9),
            ("last-similar", "all", "typical_factor", 1.4, 9),
            ("learned", "age 1h with a limit", "mean_factor", 1.2, 9),
            ("user-estimate", "age 1h with a limit", "mean_factor", 1.5, 9),
            ("learned", "age 6h with a limit", "mean_factor", 1.3, 9),
            ("user-estimate", "age 6h with a limit", "mean_factor", 1.1, 9),
        ),
        LIFETIME,
    )
    assert "2.00x on average (against 2.50x" in run and "typical job (worse than 1.40x)" in run
    assert "after 6h" in left and "worse than 1.10x for the user's own limit" in left
