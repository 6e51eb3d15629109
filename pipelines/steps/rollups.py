import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.fleet import fleet_from_readings
from slackwater.core.tables.inputs import READINGS, WORKLOADS
from slackwater.core.tables.profiles import ROLLUPS
from slackwater.core.units import WEEK
from slackwater.features.stated import Stated
from slackwater.pipelines.step import Context, Output, Result, Step
from slackwater.predictors.long_range.history import Calendar
from slackwater.predictors.long_range.parameters import LONG_RANGE
from slackwater.warehouse.rollups import total_rollups

HISTORY_S = LONG_RANGE.history_weeks * WEEK


def compute(context: Context) -> Output:
    workloads, read = context.table(WORKLOADS), None
    stated = Stated.of(workloads)
    if context.info.readings:
        read = context.fleet((), history_s=HISTORY_S)
        read = read.with_tenants(workloads.filter(pl.col("workload").is_in(read.names.tolist())))
        others = stated.added_to(fleet_from_readings([], [], read.start_s, read.end_s, read.step_s))
    elif stated.rows.is_empty() or not len(others := stated.fleet(HISTORY_S)):
        raise NotApplicable("there are no readings, and no workloads that ran with a stated size")
    hours = total_rollups(context.trace, read, others).rename({"series": "tenant"})
    if hours.is_empty():
        raise NotApplicable("no workload used or requested anything")
    return Output({ROLLUPS: hours}, {"end_s": others.end_s, "step_s": others.step_s})


def load(result: Result) -> tuple[pl.DataFrame, Calendar]:
    """The rollups, with the tenant as their `series`, and the hours that they tell of."""
    hours = result.table(ROLLUPS).rename({"tenant": "series"})
    times = hours.filter(pl.col("series").is_null())["time"]
    return hours, Calendar.of(times, result.metadata["end_s"], result.metadata["step_s"])


STEP = Step(
    "rollups",
    "The fleet's and each tenant's hourly use and requests, over the whole history.",
    "features",
    compute,
    writes=(ROLLUPS,),
    reads=(READINGS, WORKLOADS),
)
