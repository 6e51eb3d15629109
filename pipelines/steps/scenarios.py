import numpy as np

from slackwater.core.errors import NotApplicable
from slackwater.core.tables.inputs import READINGS
from slackwater.core.units import WEEK
from slackwater.pipelines.step import Context, Output, Step
from slackwater.predictors.bundle import pack_arrays
from slackwater.predictors.demand.scenarios import scenario_weights, scenarios
from slackwater.predictors.demand.sizing import usage_column

HISTORY_S = 4 * WEEK  # older steps would weigh under a sixteenth of the latest


def compute(context: Context) -> Output:
    column = usage_column("cpu", context.info.step_s or 0)
    fleet = context.fleet(history_s=HISTORY_S, alive=True)
    if "cpu" not in fleet.series:
        raise NotApplicable("no alive workload has CPU readings")
    fleet = fleet.take(~np.isnan(fleet["cpu"]).all(axis=1))
    arrays = {
        "workloads": np.array(fleet.names.tolist()),
        "cpu": scenarios(fleet[column], fleet.step_s),
        "weights": scenario_weights(fleet.steps, fleet.step_s),
        "cpu_request": fleet.request("cpu"),
        "too_new": fleet.too_new(),
        "start_s": np.array(fleet.start_s),
        "step_s": np.array(fleet.step_s),
    }
    figures = {"workloads": len(fleet), "scenarios": fleet.steps}
    return Output(figures=figures, files={"scenarios.npz": pack_arrays(arrays)})


STEP = Step(
    "scenarios",
    "The alive workloads' aligned CPU history, from which a scheduler can place them jointly.",
    "predictors",
    compute,
    reads=(READINGS,),
    exported=True,
)
