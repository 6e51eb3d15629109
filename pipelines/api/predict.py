import math
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl

from slackwater.core.errors import InputError
from slackwater.pipelines.api._bundle import bundle_folder
from slackwater.serving.bodies import jobs_in
from slackwater.serving.journal import Journal, journal_path
from slackwater.serving.loaded import LoadedBundle
from slackwater.serving.service import replay

Job = Mapping[str, Any]


def predict(
    jobs: Job | Iterable[Job] | pl.DataFrame,
    *,
    bundle: Path | str | None = None,
    home: Path | str | None = None,
    trace: str | None = None,
    events: Path | str | None = None,
) -> Any:
    """What the service's POST /v1/predict answers for a job, or for a list or frame of jobs.

    It knows the events in the service's journal. For many calls, keep a `Predictor` instead.
    """
    rows = jobs.to_dicts() if isinstance(jobs, pl.DataFrame) else jobs
    checked = jobs_in(dict(rows) if isinstance(rows, Mapping) else list(rows), math.inf)
    if (named := Path(events).expanduser() if events else None) and not named.is_file():
        raise InputError.at(named, "there is no such journal")
    loaded = LoadedBundle.load(folder := bundle_folder(bundle, home, trace, named))
    if (path := named or journal_path(folder)).exists():
        with closing(Journal(path)) as journal:
            replay(journal, loaded)
    answers = loaded.predict(checked)
    return answers[0] if isinstance(jobs, Mapping) else answers
