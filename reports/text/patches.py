"""What is said in and of a folder of patches."""

import shlex
from collections.abc import Iterator, Sequence

from slackwater.core.units import counted
from slackwater.predictors.rightsizing.patches import CUSTOM_KINDS, Patch

MARK = "# Written by slackwater rightsize, which replaces or deletes it on its next run."


def heading(patch: Patch, file: str, ranges_known: bool) -> str:
    _, namespace, kind, name = patch.controller
    command = ["kubectl", "-n", namespace, "patch", f"{kind.lower()}/{name}", "--patch-file", file]
    lines = [shlex.join(command + ["--type=json"] * (kind in CUSTOM_KINDS))]
    if kind in CUSTOM_KINDS and len(patch.order) > 1:
        lines.append(
            "If a test fails, nothing is changed: correct the containers' positions below."
        )
    if patch.widens and not ranges_known:
        lines.append("No LimitRange was read. One with maxLimitRequestRatio may forbid these pods.")
    # A name may hold a line break, and must stay within its comment.
    return "".join(f"{line}\n" for line in [MARK, *(f"# {ascii(line)[1:-1]}" for line in lines)])


def before_applying(patches: Sequence[Patch], ranges_known: bool) -> Iterator[str]:
    """A store without `kube_limitrange` looks the same as a cluster without LimitRanges."""
    if not ranges_known and (changing := [patch for patch in patches if patch.changes]):
        yield (
            "No LimitRange was read. Before applying, run `kubectl get limitrange -A`: if there "
            "are any, keep kube_limitrange in your store and ingest again, as they may forbid the "
            f"new pods of {counted(len(changing), 'controller')}."
        )
