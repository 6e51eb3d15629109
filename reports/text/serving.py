"""What the service tells the people who submit jobs, and those who run it."""

from collections.abc import Mapping
from typing import Any

from slackwater.core.units import DAY, HOUR, MINUTE, format_duration

NO_CLUSTER = "it has no current list of the cluster's pods and nodes"
NO_NODES = "it knows of no node yet"
TOO_FULL = "slackwater: predicted CPU use would pass the policy's limit"
TOO_SLOW = "slackwater: it would interfere with a pod that is there"


def stale_readings(age_s: float) -> str:
    return f"the bundle's readings are {format_duration(age_s)} old, which is over serve.max_age"


def slurm_limit(seconds: float) -> str:
    """As sbatch's --time takes it."""
    days, rest = divmod(int(seconds), DAY)
    return f"{days}-" * bool(days) + f"{rest // HOUR:02}:{rest % HOUR // MINUTE:02}:00"


def job_advice(predicted: Mapping[str, Any], limit_s: float | None, safe_s: float | None) -> str:
    """One line for the submitter. `safe_s` is None if the job may need all that it can have."""
    sentences = [
        f"Likely {name}: {format_duration(round(found['q50']))} "
        f"(9 in 10 within {format_duration(round(found['q90']))})."
        for target, name in (("wait", "wait"), ("lifetime", "run time"))
        if (found := predicted.get(target))
    ]
    if safe_s:
        sentences.append(f"A safe time limit (99 in 100) is --time={slurm_limit(safe_s)}.")
    elif limit_s and "lifetime" in predicted:
        sentences.append(f"No time limit under its {slurm_limit(limit_s)} is safe (99 in 100).")
    return " ".join(["Slackwater:", *sentences]) if sentences else ""
