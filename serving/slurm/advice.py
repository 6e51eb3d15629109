"""The answer to job_submit.lua, as plain lines, since slurmctld's Lua has no JSON."""

import math
from collections.abc import Mapping
from typing import Any

from slackwater.core.units import MINUTE
from slackwater.reports.text.serving import job_advice
from slackwater.serving.loaded import LoadedBundle


def advise(bundle: LoadedBundle, job: Mapping[str, Any]) -> str:
    [predicted] = bundle.predict([job])
    limit_s, safe_s = job.get("time_limit_s"), predicted.get("lifetime", {}).get("safe_limit_s", 0)
    if safe_s >= (limit_s or math.inf):
        safe_s = 0
    if job.get("eligible") is not None:  # held, so its wait begins in a queue that nobody knows
        predicted.pop("wait", None)
    return f"{safe_s // MINUTE:.0f}\n{job_advice(predicted, limit_s, safe_s)}\n"
