from collections.abc import Mapping
from pathlib import Path
from typing import Any

from slackwater.bundle.format import require_replaceable
from slackwater.core.errors import InputError
from slackwater.core.settings.arrivals import ArrivalSettings
from slackwater.pipelines.events import take_in_events
from slackwater.pipelines.runner import HomePath, Runner
from slackwater.pipelines.steps.export import STEP, write
from slackwater.serving.journal import journal_path


def export(
    out: Path | str,
    *,
    home: HomePath = None,
    trace: str | None = None,
    threshold: float | str | None = None,
    events: Path | str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Path:
    """Write a trace's predictor bundle to the folder `out`, for `Predictor.load`.

    An earlier bundle there is replaced; a folder that holds anything else is refused. The trace
    first takes in the service's events, from the journal beside `out` and from the file `events`.
    """
    require_replaceable(Path(out))
    if events and not Path(events).is_file():
        raise InputError.at(events, "there is no such journal")
    runner = Runner(home, trace, settings).configure(ArrivalSettings, threshold=threshold)
    journals = [journal_path(Path(out)), *([Path(events)] if events else [])]
    runner.trace = take_in_events(runner.home, runner.trace.name, *journals)
    return write(runner.result(STEP), Path(out))
