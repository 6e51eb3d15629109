"""What an answer made of the workloads that had no reading at the end of the trace."""

from collections.abc import Iterator, Mapping

from slackwater.core.silence import BETWEEN_RUNS, ENDED, LOST, SAMPLED_SLOWLY, SCALED_IN
from slackwater.core.units import counted, listed

COUNTED = {
    BETWEEN_RUNS: "between runs",
    SCALED_IN: "scaled in by an autoscaler",
    SAMPLED_SLOWLY: "between slow samples",
    LOST: "lost by the collector",
}


def silent_workloads(counts: Mapping[str, int], stragglers: int = 0) -> Iterator[str]:
    """`counts` has the number of workloads in each state."""
    if kept := [f"{counts[state]:,} {words}" for state, words in COUNTED.items() if counts[state]]:
        yield f"Workloads that are silent at the end of the trace but counted: {listed(kept)}."
    if counts[ENDED]:
        yield f"Left out because they have ended: {counted(counts[ENDED], 'workload')}."
    if stragglers:
        yield (
            f"The last readings of {counted(stragglers, 'workload')} come after the rest of the "
            "trace has ended, and are left out."
        )
