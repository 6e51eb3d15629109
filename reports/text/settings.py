"""A trace's settings, in words."""

import shlex
from collections.abc import Sequence

from slackwater.core.units import listed


def what_if(places: Sequence[str], trace: str) -> str:
    return (
        f"This answer is a what-if: the trace keeps its own {listed(places)}. To see or change "
        f"that, run `slackwater traces {shlex.quote(trace)}`."
    )
