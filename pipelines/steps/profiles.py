import polars as pl

from slackwater.core.resources import PEAKS
from slackwater.core.silence import Silence
from slackwater.core.tables.inputs import READINGS
from slackwater.core.tables.profiles import FLEET_LOAD, PROFILES
from slackwater.features.fleet_load import hourly_load, step_totals
from slackwater.features.profiles import describe_states, profile
from slackwater.pipelines.step import Context, Output, Step


def compute(context: Context) -> Output:
    columns = (*PEAKS, *PEAKS.values())
    shards = context.by_shard(lambda fleet: (profile(fleet), step_totals(fleet)), columns)
    profiles = pl.concat((rows for rows, _ in shards), how="vertical_relaxed")
    # An outage shows only in the fleet as a whole, which without values takes little memory.
    states = describe_states(Silence.of(context.fleet(())))
    profiles = PROFILES.conform(profiles.join(states, "workload")).sort(PROFILES.key)
    load = hourly_load(pl.concat(totals for _, totals in shards))
    alive = profiles.filter("alive")
    figures = {
        "alive workloads": alive["workload"].n_unique(),
        "mean cores used": load.filter(resource="cpu")["mean"].mean(),
        "cores requested": alive.filter(resource="cpu")["request"].sum(),
    }
    return Output({PROFILES: profiles, FLEET_LOAD: load}, figures)


STEP = Step(
    "profiles",
    "Each workload's percentiles, burstiness, idle share, trend and slack; the fleet's load.",
    "features",
    compute,
    writes=(PROFILES, FLEET_LOAD),
    reads=(READINGS,),
)
