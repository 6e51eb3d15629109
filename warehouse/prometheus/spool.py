"""Containers' samples, held on disk until their pods' owners are known."""

from array import array
from collections import Counter, defaultdict
from typing import IO, NamedTuple

import numpy as np

from slackwater.core.kubernetes import Controller
from slackwater.warehouse.prometheus.responses import Series

_SAMPLE = np.dtype([("time_ms", np.int64), ("value", np.float64)])


class Samples(NamedTuple):
    """`container` is a place in the list that was asked for."""

    container: np.ndarray
    series: np.ndarray
    source: np.ndarray
    time_ms: np.ndarray
    value: np.ndarray


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._written = file, 0
        self.containers: dict[Controller, dict[str, int]] = defaultdict(dict)
        self.sizes: Counter[Controller] = Counter()
        # The steps at which any container's usage was collected.
        self.collected = np.empty(0, np.int64)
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

    def note_collected(self, steps: np.ndarray) -> None:
        at = np.searchsorted(self.collected, steps)
        if at.max() == len(self.collected) or (self.collected[at] != steps).any():
            self.collected = np.union1d(self.collected, steps)

    def _id(self, key: object) -> int:
        return self._ids.setdefault(key, len(self._ids))

    def has(self, *kinds: str) -> bool:
        return any(self._pieces.get(kind) for kind in kinds)

    def read(self, kind: str, containers: list[int]) -> Samples:
        own = self._pieces.get(kind, {})
        found = [own.get(container, array("q")) for container in containers]
        pieces = np.frombuffer(b"".join(found), np.int64).reshape(-1, 4)
        parts = []
        for offset, length in pieces[:, 2:].tolist():
            self._file.seek(offset * _SAMPLE.itemsize)
            parts.append(self._file.read(length * _SAMPLE.itemsize))
        samples = np.frombuffer(b"".join(parts), _SAMPLE)
        places = np.repeat(np.arange(len(found)), [len(piece) // 4 for piece in found])
        place, series, source = (np.repeat(k, pieces[:, 3]) for k in (places, *pieces.T[:2]))
        return Samples(place, series, source, samples["time_ms"], samples["value"])
