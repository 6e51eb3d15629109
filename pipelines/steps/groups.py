from slackwater.core.errors import NotApplicable
from slackwater.core.tables.inputs import READINGS
from slackwater.core.tables.periods import GROUPS
from slackwater.core.tables.scores import SCORES
from slackwater.features.groups import backtest_groups, by_hour, describe_groups
from slackwater.pipelines.step import Context, Output, Step


def compute(context: Context) -> Output:
    resource = next(iter(context.info.resources), "cpu")
    fleet = context.fleet((resource,))
    if resource not in fleet:
        raise NotApplicable("no recent reading says what a workload used")
    fleet, whole_load = by_hour(fleet, resource)
    groups = describe_groups(fleet, resource, whole_load)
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
