"""Raw CPU counters of the containers that lived for only a few steps.

Prometheus' `rate` spreads what they used over the whole step: 2 cores for 75 s come out as 0.55.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from slackwater.core.units import DAY
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.prometheus.labels import SPELLINGS
from slackwater.warehouse.prometheus.pods import Span, widened
from slackwater.warehouse.prometheus.responses import read_series
from slackwater.warehouse.prometheus.signals import CPU_SECONDS

_MAX_STEPS = 4
_PODS_AT_ONCE = 200


def brief_queries(
    answers: Iterable[Path], selector: str, window: Span, step_s: int
) -> Iterator[tuple[str, Span]]:
    """Instant queries with their times, for those that came and went within the window."""
    lives: dict[tuple[tuple[str, str], ...], Span] = {}
    for path in answers:
        for _, series in read_series(SourceFile(path.name, path), []):
            if len(times_s := series.times_ms // 1000):
                key = tuple(sorted(series.labels.items()))
                lives[key] = widened(lives.get(key), int(times_s.min()), int(times_s.max()))
    groups = defaultdict(list)
    for key, (first_s, last_s) in lives.items():
        labels, inside = dict(key), window[0] + step_s < first_s <= last_s < window[1]
        pod_label = next((name for name in SPELLINGS["pod"] if name in labels), None)
        if inside and pod_label and last_s - first_s < _MAX_STEPS * step_s:
            shared = (
                f"{k}={_quoted(v)}"
                for k, v in key
                if k.isidentifier() and k not in SPELLINGS["pod"]
            )
            groups[",".join(shared), pod_label, first_s // DAY].append(
                (first_s, last_s, labels[pod_label])
            )
    for (matchers, pod_label, _), pods in sorted(groups.items()):
        pods.sort()
        for start in range(0, len(pods), _PODS_AT_ONCE):
            firsts, lasts, names = zip(*pods[start : start + _PODS_AT_ONCE], strict=True)
            first_s, last_s = min(firsts) - 2 * step_s, max(lasts) + step_s
            among = f"{pod_label}=~{_quoted('|'.join(map(re.escape, names)))}"
            where = ",".join(filter(None, [matchers, among, selector]))
            yield f"{CPU_SECONDS}{{{where}}}[{last_s - first_s}s]", (first_s, last_s)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
