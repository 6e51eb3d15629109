"""Containers' samples, held on disk until their pods' owners are known."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import IO

import numpy as np
import polars as pl

from slackwater.core.kubernetes import Controller
from slackwater.warehouse.prometheus.responses import Series

_SAMPLE = np.dtype([("time_ms", np.int64), ("value", np.float64)])


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._written = file, 0
        self.containers: dict[Controller, dict[str, int]] = defaultdict(dict)
        self.sizes: Counter[Controller] = Counter()
        self._count = 0
        self._ids: dict[object, int] = {}
        # For each kind and container: the series, source, offset and length of each piece.
        self._pieces: dict[str, dict[int, array]] = defaultdict(dict)

    def add(self, kind: str, pod: Controller, name: str, series: Series) -> None:
        container = self.containers[pod].setdefault(name, self._count)
        self._count += container == self._count
        # A source reports a container once, though perhaps in a series for each core.
        labels = dict(series.labels)
        core = labels.pop("cpu", None)
        source = self._id((kind, hash(frozenset(labels.items()))))
        samples = np.empty(len(series.values), _SAMPLE)
        samples["time_ms"], samples["value"] = series.times_ms, series.values
        piece = (self._id((source, core)), source, self._written, len(samples))
        self._pieces[kind].setdefault(container, array("q")).extend(piece)
        self._file.write(samples.tobytes())
        self._written += len(samples)
        self.sizes[pod] += len(samples)

    def _id(self, key: object) -> int:
        return self._ids.setdefault(key, len(self._ids))

    def has(self, *kinds: str) -> bool:
        return any(self._pieces.get(kind) for kind in kinds)

    def read(self, kind: str, containers: Iterable[int]) -> pl.DataFrame:
        """Columns container, series, source, time_ms and value."""
        own = self._pieces.get(kind, {})
        known = [container for container in containers if container in own]
        pieces = np.frombuffer(b"".join(own[c].tobytes() for c in known), np.int64).reshape(-1, 4)
        parts = []
        for _, _, offset, length in pieces.tolist():
            self._file.seek(offset * _SAMPLE.itemsize)
            parts.append(self._file.read(length * _SAMPLE.itemsize))
        samples, lengths = np.frombuffer(b"".join(parts), _SAMPLE), pieces[:, 3]
        owners = np.repeat(np.array(known, np.int64), [len(own[c]) // 4 for c in known])
        keys = {"container": owners, "series": pieces[:, 0], "source": pieces[:, 1]}
        columns = {name: np.repeat(values, lengths) for name, values in keys.items()}
        return pl.DataFrame(columns | {name: samples[name].copy() for name in ("time_ms", "value")})
