from collections.abc import Mapping
from pathlib import Path
from typing import Any

from slackwater.bundle.format import require_replaceable
from slackwater.core.settings.arrivals import ArrivalSettings
from slackwater.pipelines.runner import HomePath, Runner
from slackwater.pipelines.steps.export import STEP, write


def export(
    out: Path | str,
    *,
    home: HomePath = None,
    trace: str | None = None,
    threshold: float | str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Path:
    """Write a trace's predictor bundle to the folder `out`, for `Predictor.load`.

    An earlier bundle there is replaced; a folder that holds anything else is refused.
    """
    require_replaceable(Path(out))
    runner = Runner(home, trace, settings).configure(ArrivalSettings, threshold=threshold)
    return write(runner.result(STEP), Path(out))
