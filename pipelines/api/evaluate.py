from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from slackwater.core.settings.evaluate import EvaluateSettings
from slackwater.core.tables.evaluations import EVALUATION_BASELINES, EVALUATION_NOTES, EVALUATIONS
from slackwater.pipelines.runner import HomePath, Runner
from slackwater.pipelines.steps.evaluate import STEP
from slackwater.placement.policies.policy import Policy


def evaluate(
    policy: str | Sequence[str] | None = None,
    *,
    home: HomePath = None,
    trace: str | None = None,
    settings: Mapping[str, Any] | None = None,
    baselines: bool = False,
    **options: Any,
) -> pl.DataFrame:
    """Replay a trace under each policy, or survey the usual ones; a row for each policy and load.

    `options` are those of `[evaluate]`, such as `host="cpu=64"`, `hosts=20` or `load=[1, 1.2]`.
    The column `setup` says how the trace was split, and on which hosts it ran. `baselines` adds
    the row "as recorded", and a what-if's replays without the change; `kind` tells them apart.
    """
    runner = Runner(home, trace, settings).configure(EvaluateSettings, policy=policy, **options)
    for name in runner.settings[EvaluateSettings].policy:
        Policy.parse(name)  # a wrong name is refused before the readings are loaded
    result = runner.result(STEP)
    setups = result.table(EVALUATION_NOTES).group_by("part").agg(setup=pl.col("note").str.join(" "))
    rows = result.table(EVALUATIONS)
    rows = pl.concat([rows, result.table(EVALUATION_BASELINES)]) if baselines else rows
    return rows.join(setups, on="part", how="left", maintain_order="left")
