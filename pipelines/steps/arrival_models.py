from slackwater.bundle.format import pack_arrays
from slackwater.bundle.predictor import MODELS_FILE, model_arrays
from slackwater.core.settings.arrivals import ArrivalSettings
from slackwater.pipelines.step import Context, Output, Step
from slackwater.pipelines.steps import arrival_features
from slackwater.predictors.arrivals.training import BASELINE, LEARNED, train_all

HELD_OUT_FILE = "held_out_models.npz"


def compute(context: Context) -> Output:
    examples = arrival_features.stored_examples(context.result(arrival_features.STEP))
    threshold = context.settings[ArrivalSettings].threshold
    trained = train_all(examples, threshold)
    models = {name: each.model for name, each in trained.items()}
    held_out = {name: each.held_out for name, each in trained.items() if each.held_out}
    return Output(
        metadata={name: BASELINE if m.use_rule else LEARNED for name, m in models.items()}
        | {"threshold": threshold},
        files={
            MODELS_FILE: pack_arrays(model_arrays(models)),
            HELD_OUT_FILE: pack_arrays(model_arrays(held_out)),
        },
    )


STEP = Step(
    "arrival_models",
    "Models of a new workload's lifetime, wait, CPU use, deployment size and class.",
    "predictors",
    compute,
    settings=(ArrivalSettings,),
    deps=(arrival_features.STEP,),
)
