"""Completion models. Each module's `learn` turns the references into a prior."""

from typing import TYPE_CHECKING, Protocol

from slackwater.core.registry import Registry

if TYPE_CHECKING:
    from slackwater.predictors.completion.prior import Prior
    from slackwater.predictors.completion.training_matrix import TrainingMatrix


class CompletionModel(Protocol):
    def __call__(self, training: "TrainingMatrix") -> "Prior": ...


MODELS: Registry[CompletionModel] = Registry(
    "completion model", __name__, "learn", {"name_mixture": "kin"}
)
AUTO = "auto"
BASELINE = "average"  # what people do today, and what is used where nothing can be tested


def check_name(model: str) -> str:
    """Refuse an unknown name before any work starts."""
    if model != AUTO:
        MODELS.get(model)
    return model
