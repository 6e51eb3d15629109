"""Completion models. Each module's `learn` turns a history into a prior."""

from typing import TYPE_CHECKING, Protocol

from slackwater.core.registry import Registry

if TYPE_CHECKING:
    from slackwater.predictors.completion.history import History
    from slackwater.predictors.completion.prior import Prior


class Model(Protocol):
    def __call__(self, history: "History") -> "Prior": ...


MODELS: Registry[Model] = Registry("completion model", __name__, "learn")
AUTO = "auto"
RULE = "average"  # what people do today, and what is used where nothing can be tested


def check_name(model: str) -> str:
    """Refuse an unknown name before any work starts."""
    if model != AUTO:
        MODELS.get(model)
    return model
