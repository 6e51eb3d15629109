"""Completion models. Each module's `MODEL` learns from the references."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from slackwater.core.registry import Registry

if TYPE_CHECKING:
    from slackwater.predictors.completion.blending import Estimate
    from slackwater.predictors.completion.prior import Prior
    from slackwater.predictors.completion.training_matrix import TrainingMatrix


@dataclass(frozen=True)
class CompletionModel:
    """`learn` gives a prior over new rows.

    `fill` estimates the references' own cells all at once; without it, the prior does so by row.
    `traits` names what the prior reads of a workload besides its probes.
    """

    learn: Callable[["TrainingMatrix"], "Prior"]
    fill: Callable[["TrainingMatrix"], "Estimate"] | None = None
    traits: str | None = None


MODELS: Registry[CompletionModel] = Registry(
    "completion model", __name__, "MODEL", {"name_mixture": "kin"}
)
AUTO = "auto"
BASELINE = "average"  # what people do today, and what is used where nothing can be tested
FACTORS = "factors"


@cache
def all_models() -> dict[str, CompletionModel]:
    """The registry, read once: a backtest asks for a model thousands of times."""
    return MODELS.all()


def check_name(model: str) -> str:
    """Refuse an unknown name before any work starts."""
    if model != AUTO:
        MODELS.get(model)
    return model
