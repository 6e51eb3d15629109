"""What the report and the commands tell their reader to do."""

import polars as pl
import pytest

from slackwater.core.tables.advice import ADVICE
from slackwater.core.tables.evaluations import EVALUATIONS
from slackwater.core.tables.plans import PLAN_GROWTH
from slackwater.core.trace import TraceInfo
from slackwater.core.units import GIB
from slackwater.reports.words.policies import Ranking
from slackwater.reports.words.purchase import Purchase, what_to_have
from slackwater.reports.words.rightsizing import savings

PLAN = {
    **{"hosts": 10, "spare_hosts": 0, "hosts_with_one_failed": 11, "hosts_today": 20},
    **{"risk": 0.01, "cpu": 640, "cost": 1000},
    **{"backtest_hosts": 10, "backtest_cpu": 640, "backtest_s": 604_800},
}


def growth(*hosts):
    return pl.DataFrame({"rate": 0.2, "quarter": range(len(hosts)), "hosts": hosts})


@pytest.mark.parametrize(
    ("changes", "grown", "parts"),
    [
        ({}, PLAN_GROWTH.empty(), (10, 0, 0, 1)),
        ({}, growth(10, 12, 15), (10, 0, 2, 1)),
        ({"hosts": 12, "spare_hosts": 2}, growth(12, 14), (10, 0, 2, 2)),
        ({"backtest_hosts": 15, "backtest_cpu": 960}, growth(10, 12), (10, 5, 3, 1)),
        ({"backtest_hosts": 15, "backtest_cpu": 480}, growth(10, 12), (10, 0, 2, 1)),
    ],
    ids=["plain", "growth", "spares", "a busier past", "a past on smaller hosts"],
)
def test_a_purchase_covers_busier_days_growth_and_a_failure(changes, grown, parts):
    purchase = Purchase.of(PLAN | changes, grown)
    assert tuple(vars(purchase).values())[:4] == parts
    said = what_to_have(PLAN | changes, grown)
    assert f"Have {sum(parts)} hosts" in said and f"{20 - sum(parts)} fewer than" in said


def ranking(**intervals):
    rows = pl.DataFrame(
        {"policy": name, "family": name, "slowdown_low": low, "slowdown_high": high}
        for name, (low, high) in intervals.items()
    )
    rows = rows.with_columns(
        slowdown=pl.mean_horizontal("slowdown_low", "slowdown_high"),
        part=pl.lit("jobs"),
        predictions=pl.lit("ours"),
        ranked_by=pl.lit("slowdown"),
        load=1.0,
    )
    return Ranking.of(EVALUATIONS.conform(rows))


def test_a_policy_is_recommended_only_if_it_clearly_won():
    clear = ranking(fifo=(90, 110), easy=(9, 11))
    assert "easy delayed them least" in clear.finding() and "100 under fifo" in clear.finding()
    assert next(clear.actions()).startswith("Try easy, which")
    tied = ranking(fifo=(90, 110), easy=(9, 11), sjf=(10, 14))
    assert "easy and sjf tied" in tied.finding()
    assert next(tied.actions()) == "Prefer easy or sjf to fifo."
    assert "no policy was clearly best" in ranking(fifo=(8, 20), easy=(9, 11)).finding()


def test_memory_that_may_only_rise_is_not_stated_as_a_total():
    rows = pl.DataFrame({"workload": list("abcde"), "request": [104.0, 5, 5, 5, 4]}).with_columns(
        request=pl.col("request") * GIB,
        current=4.0 * GIB,
        saving=(4 - pl.col("request")) * GIB,
        resource=pl.lit("memory"),
        reason=pl.lit("its peak"),
        alive=True,
    )
    advice = ADVICE.conform(rows)
    active, held = (savings(advice, TraceInfo(memory_kind=kind)) for kind in ("active", "held"))
    assert "add 103 GiB for 4 workloads; check the peaks of a," in active
    assert "go from 20 GiB to 123 GiB" in held
