import polars as pl

from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.settings.share import ShareSettings
from slackwater.core.tables.inputs import HOSTS, WORKLOADS
from slackwater.core.tables.shares import FAIR_ORDERS, TENANT_SHARES
from slackwater.pipelines.step import Context, Output, Step
from slackwater.reports.text.replay import sentences


def _queued_jobs(workloads: pl.DataFrame) -> pl.DataFrame:
    """Jobs from before the trace all seem to arrive at its start, which is no queue to study."""
    listed = workloads.remove(pl.col("censored_start") | pl.col("derived"))
    return listed.drop("first_reading", "last_reading")


def compute(context: Context) -> Output:
    from slackwater.bundle.as_of import TraceInputs
    from slackwater.pipelines.fitting import FittedBundle
    from slackwater.placement.evaluation.fair_orders import compare_fair_orders, contended

    jobs = context.table(WORKLOADS)
    chosen = {"limit": context.settings[ShareSettings].limit, "train": 0.0, "slurm_conf": None}
    settings = context.settings[EvaluateSettings].model_copy(update=chosen)
    try:
        scenario, notes = contended(
            FittedBundle(TraceInputs(jobs, hosts=context.table(HOSTS))), settings
        )
    except InputError as reason:  # jobs that fit nowhere must not stop a whole run
        raise NotApplicable(str(reason)) from None
    orders, shares = compare_fair_orders(scenario)
    return Output(
        {FAIR_ORDERS: orders, TENANT_SHARES: shares}, {"setup": " ".join(sentences(notes))}
    )


STEP = Step(
    "fairness",
    "A replay of the jobs under five fair orders: shares over time, and whom TSF speeds up.",
    "placement",
    compute,
    writes=(FAIR_ORDERS, TENANT_SHARES),
    reads=(WORKLOADS, HOSTS),
    input_filters={WORKLOADS: _queued_jobs},
    settings=(ShareSettings, EvaluateSettings),
)
