"""The count of silent workloads that every answer on readings gives."""

from slackwater.core.silence import Silence
from slackwater.pipelines.step import Context
from slackwater.reports.text.silence import silent_workloads

LEFT_OUT = "left out"


def silence_figure(context: Context, silence: Silence) -> dict[str, str | None]:
    return {
        LEFT_OUT: " ".join(silent_workloads(silence.counts(), context.trace.stragglers)) or None
    }
