import polars as pl

from slackwater.bundle.as_of import TraceInputs
from slackwater.bundle.history import FILE, pack_history
from slackwater.core.errors import NotApplicable
from slackwater.core.resources import RESOURCES
from slackwater.core.silence.parameters import SILENCE
from slackwater.core.tables.inputs import HOSTS, MEASUREMENTS, READINGS, WORKLOADS
from slackwater.features.stated import Stated
from slackwater.pipelines.step import Context, Output, Step
from slackwater.predictors.demand.blind import with_blind_steps_filled
from slackwater.predictors.demand.sizes import with_kills_as_demand
from slackwater.predictors.demand.sizing import usage_column

INPUTS = (READINGS, WORKLOADS, HOSTS, MEASUREMENTS)
HISTORY_S = SILENCE.history_s  # takes in a month's end; older steps would weigh next to nothing


def _constraints(workloads: pl.DataFrame) -> pl.DataFrame:
    """All of the rows without readings, and of the others what limits where they can run."""
    limits = workloads.drop_nulls("last_reading").select(
        "workload", "allowed", "gpu_request", "nodes", last_reading=pl.col("last_reading").max()
    )
    components = pl.sum_horizontal("core", "elastic").replace(0, None)
    stated = workloads.filter(pl.col("last_reading").is_null())
    return pl.concat(
        [stated.with_columns(nodes=pl.coalesce(components, "nodes")), limits], how="diagonal"
    )


INPUT_FILTERS = {WORKLOADS: _constraints}


def load_history(context: Context, history_s: int = HISTORY_S) -> TraceInputs:
    """The workloads with readings and those that a table states, as one fleet."""
    info, workloads = context.info, context.table(WORKLOADS)
    stated = Stated.of(workloads)
    if info.readings:
        columns = [usage_column(resource, info.step_s or 0) for resource in RESOURCES]
        columns += ["oom"] * (info.memory_kind == "held")
        fleet = with_kills_as_demand(context.fleet(columns, history_s=history_s))
        if not fleet.values:
            raise NotApplicable(f"a plan needs readings of {' or '.join(RESOURCES)}")
        fleet = stated.added_to(with_blind_steps_filled(fleet))
    elif stated.rows.is_empty() or not len(fleet := stated.fleet(history_s)):
        raise NotApplicable(
            "a plan needs readings, or workloads that ran and have cpu_mean or a request"
        )
    return TraceInputs(workloads, fleet, context.table(HOSTS), context.table(MEASUREMENTS), info)


def compute(context: Context) -> Output:
    return Output(files={FILE: pack_history(load_history(context))})


STEP = Step(
    "history",
    "The last five weeks of demand, from which a bundle alone gives a plan and its backtest.",
    "predictors",
    compute,
    reads=INPUTS,
    input_filters=INPUT_FILTERS,
    exported=True,
)
