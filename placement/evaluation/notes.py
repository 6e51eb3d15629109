"""Facts on how a replay was set up. `reports.text.replay` puts them into words."""

from collections.abc import Hashable
from typing import NamedTuple


class Note(NamedTuple):
    kind: str
    facts: tuple[tuple[str, Hashable], ...]


def note(kind: str, **facts: Hashable) -> Note:
    return Note(kind, tuple(facts.items()))
