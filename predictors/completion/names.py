"""Similarity of names by their words: `c4.large*8` resembles `c4.large*4`."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

_WORD = re.compile(r"[^\W_]+")


def _words(name: str) -> set[str]:
    return set(_WORD.findall(name.lower()))


def family(name: str) -> str:
    """The program that a workload runs: its name up to the first `/`, or less a closing number."""
    return name.partition("/")[0] if "/" in name else re.sub(r"[-_.]\d+$", "", name)


def resemblance(names: Sequence[str]) -> np.ndarray:
    """Names x names: the cosine between their sets of words."""
    words = [_words(name) or {name} for name in names]
    column = {word: at for at, word in enumerate(sorted(set().union(*words)))}
    has = np.zeros((len(names), len(column)))
    for row, found in enumerate(words):
        has[row, [column[word] for word in found]] = len(found) ** -0.5
    return has @ has.T


class NameSimilarity:
    """The IDF-weighted share of a new name's words that each known name has, from 0 to 1."""

    def __init__(self, known: Sequence[str]) -> None:
        words = [_words(name) for name in known]
        counts = Counter(word for found in words for word in found)
        self._size = len(known)
        self._idf = {w: np.log((len(known) + 1) / (n + 0.5)) for w, n in counts.items()}
        self._holders: dict[str, list[int]] = {word: [] for word in counts}
        for row, found in enumerate(words):
            for word in found:
                self._holders[word].append(row)

    def __call__(self, name: str) -> np.ndarray:
        shared, total = np.zeros(self._size), 0.0
        for word in sorted(_words(name) & self._idf.keys()):
            shared[self._holders[word]] += self._idf[word]
            total += self._idf[word]
        return shared / total if total else shared
