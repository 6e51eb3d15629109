from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import polars as pl
import yaml

from slackwater.core.errors import InputError
from slackwater.core.files import replacing
from slackwater.core.settings.rightsize import RightsizeSettings
from slackwater.core.tables.advice import ADVICE
from slackwater.core.tables.scores import SCORES
from slackwater.pipelines.runner import HomePath, Runner
from slackwater.pipelines.steps._silence import LEFT_OUT
from slackwater.pipelines.steps.advice import STEP
from slackwater.predictors.rightsizing.patches import patches
from slackwater.reports.text.rightsizing import readable, savings, verdicts


@dataclass(frozen=True)
class Rightsizing:
    """`advice` has a row for each workload and resource, and `scores` holds the backtest.

    `table` is the advice for people: a row for each owner, with amounts as text.
    """

    advice: pl.DataFrame
    scores: pl.DataFrame
    table: pl.DataFrame
    summary: str

    def write_patches(self, folder: Path | str) -> tuple[list[Path], list[str]]:
        """Write a strategic merge patch for each controller, into a new or empty folder.

        Returns the files, and the owners with changes that no patch can make.
        """
        folder = Path(folder)
        found, left = patches(self.advice)
        # A patch left over from an earlier run would be applied along with the new ones.
        if folder.is_dir() and any(folder.iterdir()):
            raise InputError.at(folder, "it is not empty; name a new folder for the patches")
        paths = []
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for controller, patch in found.items():
                name = "_".join(quote(part, safe="") for part in controller if part)
                paths.append(folder / f"{name}.yaml")
                with replacing(paths[-1]) as draft:
                    draft.write_text(yaml.safe_dump(patch, sort_keys=False))
        except OSError as error:
            raise InputError.at(folder, error.strerror or str(error)) from None
        return paths, left


def rightsize(
    *,
    home: HomePath = None,
    trace: str | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> Rightsizing:
    """Requests and limits for each workload, each with its reason and its saving.

    `options` are the `[rightsize]` settings: lower_limits, history and overrides.
    """
    runner = Runner(home, trace, settings).configure(RightsizeSettings, **options)
    result, normalised = runner.result(STEP), runner.trace.info.normalised
    advice, scores = result.table(ADVICE), result.table(SCORES)
    summary = [savings(advice, runner.trace.info), *verdicts(scores, result.metadata)]
    summary += filter(None, [result.metadata.get(LEFT_OUT)])
    return Rightsizing(advice, scores, readable(advice, normalised), "\n".join(summary))
