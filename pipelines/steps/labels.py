import polars as pl

from slackwater.core.fleet import Fleet
from slackwater.core.tables.inputs import READINGS
from slackwater.core.tables.periods import LABELS, SHAPES
from slackwater.core.tables.profiles import PROFILES
from slackwater.features.labels import label_workloads
from slackwater.features.periods.interactive import INTERACTIVE, workload_classes
from slackwater.pipelines.step import Context, Output, Step
from slackwater.pipelines.steps import periods, profiles
from slackwater.reports.text.labels import with_reasons


def _classes(fleet: Fleet) -> dict[str, str | None]:
    return dict(zip(fleet.names, workload_classes(fleet["cpu"], fleet.step_s), strict=True))


def compute(context: Context) -> Output:
    labels = label_workloads(
        context.result(profiles.STEP).table(PROFILES), context.result(periods.STEP).table(SHAPES)
    )
    classes = {n: c for shard in context.by_shard(_classes, ("cpu",)) for n, c in shard.items()}
    column = pl.Series([classes.get(name) for name in labels["workload"]], dtype=pl.String)
    figures = dict(labels["label"].value_counts().sort("label").iter_rows())
    figures[INTERACTIVE] = (column == INTERACTIVE).sum()
    return Output({LABELS: with_reasons(labels).with_columns(workload_class=column)}, figures)


STEP = Step(
    "labels",
    "Idle, steady, periodic, bursty or trending; and interactive or delay-insensitive.",
    "features",
    compute,
    writes=(LABELS,),
    reads=(READINGS,),
    deps=(profiles.STEP, periods.STEP),
)
