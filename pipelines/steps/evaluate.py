import polars as pl

from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.settings.plan import PlanSettings
from slackwater.core.tables.evaluations import (
    EVALUATION_BASELINES,
    EVALUATION_NOTES,
    EVALUATION_SEEDS,
    EVALUATION_STRETCHES,
    EVALUATION_TIMELINES,
    EVALUATIONS,
)
from slackwater.core.tables.inputs import HOSTS, MEASUREMENTS, READINGS, WORKLOADS
from slackwater.pipelines.step import Context, Output, Step
from slackwater.pipelines.steps.deepplace import STEP as DEEPPLACE
from slackwater.pipelines.steps.deepplace import WEIGHTS_FILE
from slackwater.reports.text.replay import sentences


def compute(context: Context) -> Output:
    from slackwater.bundle.as_of import TraceInputs
    from slackwater.bundle.format import unpack
    from slackwater.pipelines.fitting import FittedBundle
    from slackwater.placement.evaluation.run import evaluate
    from slackwater.placement.evaluation.split import HISTORY_S, REPLAYED_S

    settings, hosts = context.settings[EvaluateSettings], context.table(HOSTS)
    if not settings.host and hosts.is_empty():  # replay on the host that the plan is made for
        settings = settings.model_copy(update={"host": context.settings[PlanSettings].host[:1]})
    fleet = None
    if context.info.resources and settings.part != "measured":
        span = {"history_s": HISTORY_S + REPLAYED_S} if settings.train is None else {}
        fleet = context.fleet(("cpu", "memory", "memory_max"), **span)
    trained = context.result(DEEPPLACE)
    inputs = TraceInputs(
        context.table(WORKLOADS),
        fleet if fleet and fleet.values else None,
        hosts,
        context.table(MEASUREMENTS),
        context.info,
        None if trained.skipped else unpack(WEIGHTS_FILE, trained.file(WEIGHTS_FILE)),
    )
    done = evaluate(FittedBundle(inputs), settings)
    summary = pl.concat(comparison.summary for comparison in done.comparisons)
    notes = [(part, text) for part, found in done.notes.items() for text in sentences(found)]
    tables = {
        EVALUATIONS: summary,
        EVALUATION_SEEDS: pl.concat(comparison.seeds for comparison in done.comparisons),
        EVALUATION_TIMELINES: pl.concat(comparison.timelines for comparison in done.comparisons),
        EVALUATION_STRETCHES: pl.concat(comparison.stretches for comparison in done.comparisons),
        EVALUATION_BASELINES: pl.concat(comparison.baselines for comparison in done.comparisons),
        EVALUATION_NOTES: pl.DataFrame(notes, EVALUATION_NOTES.schema, orient="row"),
    }
    first = summary.filter(rank=1).group_by("part", maintain_order=True).agg("policy")
    figures = {f"best for {part}": ", ".join(dict.fromkeys(best)) for part, best in first.rows()}
    return Output(tables, {"replays": summary["seeds"].sum(), **figures})


STEP = Step(
    "evaluate",
    "A replay of the trace under each policy, with no predictions, ours and perfect ones.",
    "placement",
    compute,
    writes=(
        EVALUATIONS,
        EVALUATION_SEEDS,
        EVALUATION_TIMELINES,
        EVALUATION_STRETCHES,
        EVALUATION_BASELINES,
        EVALUATION_NOTES,
    ),
    reads=(READINGS, WORKLOADS, HOSTS, MEASUREMENTS),
    settings=(EvaluateSettings, PlanSettings),
    ignored_settings={PlanSettings: PlanSettings.model_fields.keys() - {"host"}},
    optional_deps=(DEEPPLACE,),
    keep=True,
)
