"""What the report and the commands tell their reader to do."""

import polars as pl

from slackwater.core.tables.advice import ADVICE
from slackwater.core.tables.evaluations import EVALUATIONS
from slackwater.core.trace import TraceInfo
from slackwater.core.units import GIB
from slackwater.reports.text.policies import Ranking
from slackwater.reports.text.purchase import alternatives, what_to_have
from slackwater.reports.text.rightsizing import savings

PLAN = {
    **{"hosts": 13, "hosts_for_today": 10, "hosts_for_arrivals": 2, "hosts_for_margin": 1},
    **{"spare_hosts": 0, "hosts_with_one_failed": 14, "hosts_if_unmanaged": 17},
    **{"risk": 0.01, "hosts_today": 20, "cost": 1300},
}


def test_the_hosts_to_have_are_the_plans_own_count_with_its_parts():
    assert what_to_have(PLAN) == (
        "Have 13 hosts: 10 for today's work, 2 for arrivals and growth and 1 as a margin. "
        "That is 7 fewer than are in use today. They cost 1,300 in all."
    )
    unmanaged, failure = alternatives(PLAN)
    assert "least-loaded scheduler, the same risk takes 17" in unmanaged and "takes 14" in failure
    spared = PLAN | {"hosts": 15, "spare_hosts": 2}
    assert "1 as a margin and 2 in case a host fails" in what_to_have(spared)
    assert len(list(alternatives(spared))) == 1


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
