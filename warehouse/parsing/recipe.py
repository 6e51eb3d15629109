"""What --columns says: names and units, rows to pick or to sum, or a header that a file lacks."""

from dataclasses import dataclass, field

from slackwater.core.errors import InputError
from slackwater.core.resources import RESOURCES


@dataclass(frozen=True)
class Recipe:
    """`mapping` gives each of our names the user's name and unit.

    `picks` gives the user's columns the values to keep. Rows that differ only in the columns of
    `summed` are added up, and those of `averaged` are samples of one thing.
    """

    mapping: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    picks: dict[str, list[str]] = field(default_factory=dict)
    summed: str | None = None
    averaged: str | None = None
    header: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str | None) -> "Recipe":
        mapping: dict[str, tuple[str, str | None]] = {}
        picks: dict[str, list[str]] = {}
        combined: dict[str, str] = {}
        header = []
        for item in (text or "").split(","):
            ours, equals, rest = (part.strip() for part in item.partition("="))
            theirs, colon, unit = (part.strip() for part in rest.rpartition(":"))
            if not equals:
                name, colon, unit = ours.partition(":")
                header.append(f"{name} [{unit}]" if colon else name)
            elif not ours or not rest:
                raise _malformed(item)
            elif rest.startswith("="):
                picks.setdefault(ours, []).append(rest[1:].strip())
            elif ours.lower() in ("sum", "mean"):
                combined[ours.lower()] = rest
            else:
                mapping[ours.lower()] = (theirs or ours, unit) if colon else (rest, None)
        named = [name for name in header if name]
        if len(named) == 1:
            raise _malformed(named[0])
        return cls(
            mapping, picks, combined.get("sum"), combined.get("mean"), tuple(header) * bool(named)
        )

    @property
    def is_positional(self) -> bool:
        """Whether it names the columns by their numbers."""
        names = [part for theirs, _ in self.mapping.values() for part in theirs.split("+")]
        return len(names) > 1 and all(map(str.isdecimal, names))

    def overlaps(self, other: "Recipe") -> bool:
        """Whether the two read the same values of a file, rather than other rows or columns."""
        for column in self.picks.keys() & other.picks.keys():
            if set(self.picks[column]).isdisjoint(other.picks[column]):
                return False
        ours, theirs = (
            {name: recipe.mapping[name][0] for name in RESOURCES if name in recipe.mapping}
            for recipe in (self, other)
        )
        apart = ours.keys().isdisjoint(theirs) and set(ours.values()).isdisjoint(theirs.values())
        return not (ours and theirs and apart)


def _malformed(item: str) -> InputError:
    return InputError(f"--columns: {item!r} is not of the form memory=COLUMN[:UNIT]")
