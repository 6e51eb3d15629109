from slackwater.core.tables.inputs import MEASUREMENTS
from slackwater.core.tables.performance import PROBES
from slackwater.pipelines.step import Context, Output, Step
from slackwater.predictors.completion.advice import advise
from slackwater.predictors.completion.cells import with_every_workload


def compute(context: Context) -> Output:
    probes = advise(with_every_workload(context.table(MEASUREMENTS)))
    return Output({PROBES: probes}, dict(probes.filter(rank=1).select("axis", "setting").rows()))


STEP = Step(
    "probes",
    "What to measure first for a new workload, on each axis.",
    "predictors",
    compute,
    writes=(PROBES,),
    reads=(MEASUREMENTS,),
)
