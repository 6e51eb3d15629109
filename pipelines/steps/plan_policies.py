import polars as pl

from slackwater.core.progress import track
from slackwater.core.settings.plan import PlanSettings
from slackwater.core.tables.plans import PLAN_CURVES
from slackwater.core.tables.scores import SCORES
from slackwater.pipelines.step import Context, Output, Step
from slackwater.pipelines.steps._planning import (
    CONDITIONAL_DEPS,
    SETTINGS,
    load_plan_inputs,
)
from slackwater.pipelines.steps.history import INPUT_FILTERS, INPUTS
from slackwater.placement.pack import comparison
from slackwater.placement.pack.comparison import COMPARED
from slackwater.placement.pack.small_cases import against_optimum, distances, small_cases

CASE_SIZES = (12,) * 6


def compute(context: Context) -> Output:
    given = load_plan_inputs(context)
    curves = comparison.curves(given.bundle, given.spec)
    cases = small_cases(given.bundle, given.spec.risk, CASE_SIZES)
    solved = [
        counts
        for case in track(cases, "Exact optima", len(CASE_SIZES))
        if (counts := distances(case, COMPARED))
    ]
    scores = [
        {"model": policy, "metric": metric, "value": value, "count": len(solved)}
        for policy in COMPARED * bool(solved)
        for metric, value in against_optimum(solved, policy).items()
    ]
    task = {"task": pl.lit("optimum"), "target": pl.lit("hosts"), "slice": pl.lit("all")}
    frame = SCORES.conform(pl.DataFrame(scores)).with_columns(**task)
    return Output({PLAN_CURVES: curves, SCORES: frame}, {"cases solved exactly": len(solved)})


STEP = Step(
    "plan_policies",
    "Hosts against risk for every planning policy, and each one's distance from the optimum.",
    "placement",
    compute,
    writes=(PLAN_CURVES, SCORES),
    reads=INPUTS,
    input_filters=INPUT_FILTERS,
    settings=SETTINGS,
    ignored_settings={PlanSettings: {"growth", "quarters", "policy", "spare", "arrivals"}},
    conditional_deps=CONDITIONAL_DEPS,
)
