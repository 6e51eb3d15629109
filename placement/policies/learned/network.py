"""The policy network. Every host is scored with the same weights, so any number can be."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from slackwater.placement.policies.learned.features import FEATURES

HIDDEN = 16
Weights = Mapping[str, Any]


def initial_weights(random: np.random.Generator) -> Weights:
    """The output starts at zero: at first every host is as likely as any other."""
    shapes = {"hidden": (len(FEATURES), HIDDEN), "bias": (HIDDEN,)}
    drawn = {name: random.normal(0, 0.5, shape) for name, shape in shapes.items()}
    silent = {"output": np.zeros(HIDDEN), "direct": np.zeros(len(FEATURES))}
    return {name: values.astype(np.float32) for name, values in (drawn | silent).items()}


def preferences(weights: Weights, features: Any) -> Any:
    """A logit for each host, the highest being best. Takes NumPy's arrays or JAX's."""
    hidden = features @ weights["hidden"] + weights["bias"]
    return (hidden * (hidden > 0)) @ weights["output"] + features @ weights["direct"]


@cache
def shipped_weights() -> Weights:
    """Trained on a synthetic fleet, by benchmarks/deepplace.py --ship."""
    stored = json.loads(files(__package__).joinpath("shipped.json").read_text())
    return {name: np.array(values, np.float32) for name, values in stored.items()}
