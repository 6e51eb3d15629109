from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.settings.share import ShareSettings
from slackwater.core.tables.inputs import HOSTS, WORKLOADS
from slackwater.core.tables.shares import SHARES
from slackwater.pipelines.step import Context, Output, Step
from slackwater.placement.shares.tenants import usual_tasks


def compute(context: Context) -> Output:
    from slackwater.placement.shares.allocation import RESOURCES, allocate, parse_rule

    policy = context.settings[ShareSettings].policy
    parse_rule(policy, RESOURCES)
    tenants, hosts = context.table(WORKLOADS), context.table(HOSTS)
    if tenants.is_empty() or hosts.is_empty():
        raise NotApplicable(
            "fair shares need a hosts table, and workloads with tenant and requests"
        )
    try:
        shares = allocate(tenants, hosts, policy)
    except InputError as reason:
        raise NotApplicable(str(reason)) from None
    return Output({SHARES: shares}, {"tenants": len(shares)})


STEP = Step(
    "shares",
    "Each tenant's exact fair number of tasks, were all to ask for as many as they can.",
    "placement",
    compute,
    writes=(SHARES,),
    reads=(WORKLOADS, HOSTS),
    input_filters={WORKLOADS: usual_tasks},
    settings=(ShareSettings,),
    keep=True,
)
