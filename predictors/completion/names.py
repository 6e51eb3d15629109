"""Similarity of names by their words: `c4.large*8` resembles `c4.large*4`."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

_WORD = re.compile(r"[^\W_]+")
_SIZED = re.compile(r"(?:(.*?)\s*\*\s*)?(\d{1,9}(?:\.\d+)?)\s*[A-Za-z]*")


def _words(name: str) -> set[str]:
    return set(_WORD.findall(name.lower()))


def family(name: str) -> str:
    """The program that a workload runs: its name up to a `/` or `.`, or less a closing number."""
    if "/" in name:
        return name.partition("/")[0]
    return re.sub(r"[-_]\d+$", "", name.partition(".")[0]) or name


def resemblance(names: Sequence[str]) -> np.ndarray:
    """Names x names: the cosine between their sets of words."""
    words = [_words(name) or {name} for name in names]
    column = {word: at for at, word in enumerate(sorted(set().union(*words)))}
    has = np.zeros((len(names), len(column)))
    for row, found in enumerate(words):
        has[row, [column[word] for word in found]] = len(found) ** -0.5
    return has @ has.T


def curve_resemblance(names: Sequence[str]) -> np.ndarray:
    """The same for points of scaling curves, such as `large*8` or `16 cores`.

    Against the log of the size, the log of a run time is a line that bends smoothly, as by Amdahl's
    law. Machine types share that curve in part.
    """
    parts = [match for name in names if (match := _SIZED.fullmatch(name)) and float(match[2])]
    sizes = np.log([float(part[2]) for part in parts])
    if len(parts) < len(names) or len(set(sizes)) < 2:
        return resemblance(names)
    sizes = (sizes - sizes.mean()) / sizes.std()
    curve = np.outer(sizes, sizes) / 2 + np.exp(-(np.subtract.outer(sizes, sizes) ** 2) / 2)
    machines = resemblance([part[1] or "" for part in parts])
    kernel = machines + curve * (1 + machines) / 2
    return kernel / np.diag(kernel).mean()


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
