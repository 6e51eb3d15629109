"""Which column of a user's file is which column of a table, and in what unit."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from slackwater.core.errors import InputError
from slackwater.core.schema import Column, Table
from slackwater.core.units import QUANTITY_SUFFIXES, SECONDS

# In --columns, the name that stands for every other column: one for each workload.
EVERY_OTHER = "*"
# CPU as a percentage of the workload's own size, which only its request can turn into cores.
PERCENT = "percent"
_SYNONYMS = {"timestamp": "time", "ts": "time", "datetime": "time", "date": "time"}
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")
_UNITS: dict[str, dict[str, float]] = {
    "cores": dict.fromkeys(["cores", "core", "vcpu", "vcpus"], 1.0)
    | {"m": 1e-3, "millicores": 1e-3, "percent-of-core": 0.01, PERCENT: 0.01},
    "bytes": {"bytes": 1.0} | {s: f for s, f in QUANTITY_SUFFIXES.items() if s and f >= 1},
    "s": {name: float(size) for name, size in SECONDS.items()} | {"seconds": 1.0, "minutes": 60.0},
    "share": {"share": 1.0, "%": 0.01, PERCENT: 0.01},
}


@dataclass(frozen=True)
class Match:
    """A table's column, found at a position of the header."""

    column: Column
    position: int
    unit: str | None

    def suffixes(self, file: str) -> dict[str, float]:
        """Factors for the suffixes that a cell may carry; a bare number has the column's unit."""
        units = _UNITS.get(self.column.unit.replace("bytes/s", "bytes"), {})
        cells = {name: factor for name, factor in units.items() if name != PERCENT}
        if self.unit is None or not units or self.unit == self.column.unit:
            return cells | {"": 1.0}
        unit = self.unit.removesuffix("/s")
        factor = units.get(unit) or {n.lower(): f for n, f in units.items()}.get(unit.lower())
        if factor is None:
            raise InputError.at(
                file,
                f"{self.column.name} cannot be read in {self.unit!r}; give --columns "
                f"{self.column.name}=COLUMN:UNIT with one of {', '.join(units)}",
            )
        return cells | {"": factor} | ({"%": factor} if unit.startswith(PERCENT) else {})


def parse_mapping(text: str | None) -> dict[str, tuple[str, str | None]]:
    """`workload=pod,memory=mem:MiB` as each of our names with the user's name and unit."""
    mapping: dict[str, tuple[str, str | None]] = {}
    for item in filter(str.strip, (text or "").split(",")):
        ours, equals, rest = (part.strip() for part in item.partition("="))
        theirs, colon, unit = rest.rpartition(":")
        if not equals or not rest:
            raise InputError(f"--columns: {item!r} is not of the form memory=COLUMN[:UNIT]")
        mapping[ours.lower()] = (theirs.strip() or ours, unit.strip()) if colon else (rest, None)
    return mapping


def plain(name: str) -> str:
    """A heading without case, spaces or punctuation: `CPU Request` is `cpurequest`."""
    return re.sub(r"[\s_.-]+", "", name.lower())


def title_and_unit(heading: str) -> tuple[str, str | None]:
    """`Memory [MiB]` is `Memory` in `MiB`."""
    bracketed = _BRACKETED.fullmatch(heading)
    return (bracketed[1], bracketed[2].strip()) if bracketed else (heading, None)


def match_columns(
    header: Sequence[str], table: Table, mapping: Mapping[str, tuple[str, str | None]]
) -> list[Match]:
    """The headings that name a column of the table. A column may be named more than once."""
    mapping = {ours: given for ours, given in mapping.items() if ours in table.schema}
    mapped = {plain(theirs): (ours, unit) for ours, (theirs, unit) in mapping.items()}
    headings = set(map(plain, header))
    taken = {ours for heading, (ours, _) in mapped.items() if heading in headings}
    names = {plain(name): name for name in table.schema if name not in taken}
    if "time" in names and "time" not in headings:
        names |= _SYNONYMS
    matches = []
    for position, heading in enumerate(header):
        title, unit = title_and_unit(heading)
        if (given := mapped.get(plain(heading))) or (given := mapped.get(plain(title))):
            matches.append(Match(table.column(given[0]), position, given[1] or unit))
        elif name := names.get(plain(title)):
            matches.append(Match(table.column(name), position, unit))
    return matches


def check_headings(file: str, header: Sequence[str], table: Table, found: list[Match]) -> list[str]:
    """The headings that will be ignored. One that looks like a slip for a column is refused."""
    names = [match.column.name for match in found]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise InputError.at(file, f"more than one column is {', '.join(sorted(repeated))}")
    used = {match.position for match in found}
    others = [
        heading for position, heading in enumerate(header) if heading and position not in used
    ]
    absent = {plain(name): name for name in table.schema if name not in names}
    for heading in others:
        # The first letter must agree, or gpu_limit would pass for cpu_limit.
        rivals = [name for name in absent if name[0] == plain(heading)[:1]]
        for close in difflib.get_close_matches(plain(heading), rivals, 1, 0.87):
            raise InputError.at(
                file,
                f"the column {heading!r} is unknown; if it is {absent[close]}, give --columns "
                f"{absent[close]}={heading}, and otherwise rename it",
            )
    return others
