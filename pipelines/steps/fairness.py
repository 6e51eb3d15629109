from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.settings.share import ShareSettings
from slackwater.core.tables.inputs import HOSTS, WORKLOADS
from slackwater.core.tables.shares import FAIR_ORDERS, TENANT_SHARES
from slackwater.pipelines.step import Context, Output, Step


def compute(context: Context) -> Output:
    from slackwater.placement.evaluation.recording import Recording
    from slackwater.placement.evaluation.trace_study import TraceStudy
    from slackwater.placement.shares.replays import compare_fair_orders, contended

    limit = context.settings[ShareSettings].limit
    settings = context.settings[EvaluateSettings].model_copy(update={"limit": limit})
    recording = Recording(context.table(WORKLOADS), hosts=context.table(HOSTS), info=context.info)
    try:
        study = TraceStudy(recording, settings, "jobs")
    except InputError as reason:  # jobs that fit nowhere must not stop a whole run
        raise NotApplicable(str(reason)) from None
    orders, shares = compare_fair_orders(contended(study))
    return Output({FAIR_ORDERS: orders, TENANT_SHARES: shares}, {"setup": " ".join(study.notes)})


STEP = Step(
    "fairness",
    "A replay of the jobs under five fair orders: shares over time, and whom TSF speeds up.",
    "placement",
    compute,
    writes=(FAIR_ORDERS, TENANT_SHARES),
    reads=(WORKLOADS, HOSTS),
    settings=(ShareSettings, EvaluateSettings),
)
