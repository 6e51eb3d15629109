from dataclasses import replace

from slackwater.core.errors import NotApplicable
from slackwater.core.tables.inputs import READINGS
from slackwater.core.tables.periods import GROUPS
from slackwater.core.tables.scores import SCORES
from slackwater.features.groups import backtest_groups, describe_groups
from slackwater.features.periods.folding import hourly
from slackwater.pipelines.step import Context, Output, Step


def compute(context: Context) -> Output:
    resource = "cpu" if context.info.has_cpu else "memory"
    fleet = context.fleet((resource,))
    if resource not in fleet.series:
        raise NotApplicable("no recent reading has CPU or memory")
    hours, step_s = hourly(fleet[resource], fleet.step_s)
    fleet = replace(fleet, series={resource: hours}, step_s=step_s)
    groups = describe_groups(fleet, resource)
    figures = {
        "groups": groups["group_id"].n_unique(),
        "workloads in them": len(groups),
        "their share of the load": groups["load_share"].sum(),
    }
    return Output({GROUPS: groups, SCORES: backtest_groups(fleet, resource)}, figures)


STEP = Step(
    "groups",
    "The workloads that rise and fall together.",
    "features",
    compute,
    writes=(GROUPS, SCORES),
    reads=(READINGS,),
)
