"""The newest value of things that come and go, such as nodes and quotas."""

from collections.abc import Hashable
from typing import Generic, TypeVar

from slackwater.warehouse.prometheus.responses import Series

K = TypeVar("K", bound=Hashable)


class Latest(Generic[K]):
    def __init__(self) -> None:
        self._seen: dict[K, tuple[int, float]] = {}

    def add(self, key: K, series: Series) -> None:
        newest = int(series.times_ms.max()), float(series.values[series.times_ms.argmax()])
        self._seen[key] = max(self._seen.get(key, newest), newest)

    @property
    def end_ms(self) -> int:
        return max(self.times().values(), default=0)

    def times(self) -> dict[K, int]:
        return {key: last_ms for key, (last_ms, _) in self._seen.items()}

    def since(self, time_ms: int = 0) -> dict[K, float]:
        """Of those seen at or after that time, the most recent last."""
        ordered = sorted(self._seen.items(), key=lambda item: item[1][0])
        return {key: value for key, (last_ms, value) in ordered if last_ms >= time_ms}
