"""Tenants' weights, as an option of a policy."""

import math

from slackwater.core.errors import InputError
from slackwater.core.hosts import split_labels
from slackwater.core.units import parse_quantity


def parse_weights(text: str) -> dict[str, float]:
    """The weights in `physics=2|guests=0.5`. A tenant that is not named has weight 1."""
    weights = {}
    for item in sorted(split_labels(text)):
        tenant, _, weight = item.rpartition("=")
        if not (tenant and 0 < parse_quantity(weight) < math.inf):
            raise InputError(f"cannot read the weight {item!r}; write weights=physics=2|guests=0.5")
        weights[tenant.strip()] = parse_quantity(weight)
    return weights
