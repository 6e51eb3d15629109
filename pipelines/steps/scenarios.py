import numpy as np

from slackwater.bundle.format import pack_arrays
from slackwater.core.aggregates import highest
from slackwater.core.errors import NotApplicable
from slackwater.core.silence import Silence
from slackwater.core.silence.parameters import SILENCE
from slackwater.core.tables.inputs import READINGS
from slackwater.core.units import HOUR, WEEK
from slackwater.pipelines.step import Context, Output, Step
from slackwater.predictors.demand.scenarios import scenario_weights, scenarios
from slackwater.predictors.demand.sizing import usage_column

HISTORY_S = 4 * WEEK  # older steps would weigh under a sixteenth of the latest


def compute(context: Context) -> Output:
    column = usage_column("cpu", context.info.step_s or 0)
    silence = Silence.of(context.fleet(history_s=SILENCE.history_s))
    fleet = silence.filled.take(silence.known & ~np.isnan(highest(silence.filled, "cpu")))
    if not len(fleet):
        raise NotApplicable("no workload that is still there has CPU readings")
    tick = max(HOUR, fleet.step_s)
    fleet = fleet.window(
        ((fleet.end_s - HISTORY_S) // tick * tick - fleet.start_s) // fleet.step_s, fleet.steps
    )
    arrays = {
        "workloads": np.array(fleet.names.tolist()),
        "cpu": scenarios(fleet[column], fleet.step_s),
        "weights": scenario_weights(fleet.steps, fleet.step_s),
        "cpu_request": fleet.request("cpu"),
        "too_new": fleet.too_new(),
        "start_s": np.array(fleet.start_s),
        "step_s": np.array(fleet.step_s),
    }
    metadata = {"workloads": len(fleet), "scenarios": fleet.steps}
    return Output(metadata=metadata, files={"scenarios.npz": pack_arrays(arrays)})


STEP = Step(
    "scenarios",
    "The known workloads' aligned CPU history, from which a scheduler can place them jointly.",
    "predictors",
    compute,
    reads=(READINGS,),
    exported=True,
)
