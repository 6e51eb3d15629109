from slackwater.core.tables.inputs import READINGS
from slackwater.core.tables.profiles import FLEET_LOAD, PROFILES
from slackwater.pipelines.step import Context, Output, Step
from slackwater.warehouse.aggregates import aggregate


def compute(context: Context) -> Output:
    profiles, load = aggregate(context.trace, context.fleet(()))
    alive = profiles.filter("alive")
    metadata = {
        "alive workloads": alive["workload"].n_unique(),
        "mean cores used": load.filter(resource="cpu")["mean"].mean(),
        "cores requested": alive.filter(resource="cpu")["request"].sum(),
    }
    return Output({PROFILES: profiles, FLEET_LOAD: load}, metadata)


STEP = Step(
    "profiles",
    "Each workload's percentiles, burstiness, idle share, trend and slack; the fleet's load.",
    "features",
    compute,
    writes=(PROFILES, FLEET_LOAD),
    reads=(READINGS,),
)
