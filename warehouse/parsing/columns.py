"""Which column of a user's file is which column of a table, and in what unit."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from slackwater.core.errors import InputError
from slackwater.core.schema import Column, Table
from slackwater.core.units import QUANTITY_SUFFIXES, SECONDS
from slackwater.warehouse.parsing.job_table import DURATION
from slackwater.warehouse.parsing.recipe import Recipe

# In --columns, the name that stands for every other column: one for each workload.
EVERY_OTHER = "*"
# CPU as a percentage of the workload's own size, which only its request can turn into cores.
PERCENT = "percent"
# CPU time that adds up from one reading to the next, and the seconds in one of each unit.
COUNTERS = {
    "counter": 1.0,
    "counter-s": 1.0,
    "counter-ms": 1e-3,
    "counter-us": 1e-6,
    "counter-ns": 1e-9,
}
_TIME_SPANS = {name: float(size) for name, size in SECONDS.items()} | {
    name: float(SECONDS[short])
    for short, names in {
        "s": ("sec", "secs", "seconds"),
        "min": ("mins", "minutes"),
        "h": ("hours",),
        "d": ("days",),
    }.items()
    for name in names
}
_TIME_SPANS["ms"] = 1e-3
# Other usual headings of a table's columns, each with the unit that it implies.
_SYNONYMS: dict[str, dict[str, dict[str, str | None]]] = {
    "readings": {"time": dict.fromkeys(["timestamp", "ts", "datetime", "date"])},
    "workloads": {
        "workload": dict.fromkeys(["jobid", "id"]),
        "submitted": dict.fromkeys(["submit", "submittime", "submittedat"]),
        "started": dict.fromkeys(["start", "starttime", "startedat"]),
        "ended": dict.fromkeys(["end", "endtime", "endedat", "finished", "finishtime"]),
        "duration": {
            word + unit: unit or None
            for word in ("duration", "runtime", "elapsed")
            for unit in ("", *_TIME_SPANS)
        },
    },
    **{name: {"memory": dict.fromkeys(["mem", "ram"])} for name in ("hosts", "tenants")},
}
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")
_UNITS: dict[str, dict[str, float]] = {
    "cores": dict.fromkeys(["cores", "core", "vcpu", "vcpus"], 1.0)
    | {"m": 1e-3, "millicores": 1e-3, "n": 1e-9, "nanocores": 1e-9}
    | {"percent-of-core": 0.01, PERCENT: 0.01},
    "bytes": {"bytes": 1.0} | {s: f for s, f in QUANTITY_SUFFIXES.items() if s and f >= 1},
    # A percentage is of one device, as nvidia-smi and DCGM report it.
    "GPUs": dict.fromkeys(["gpus", "gpu", "count"], 1.0) | {"m": 1e-3, "%": 0.01, PERCENT: 0.01},
    "s": _TIME_SPANS,
    "share": {"share": 1.0, "%": 0.01, PERCENT: 0.01},
}


@dataclass(frozen=True)
class Match:
    """A table's column, found at a position of the header, or `joined` from several."""

    column: Column
    position: int
    unit: str | None
    joined: tuple[int, ...] = ()

    def suffixes(self, file: str) -> dict[str, float]:
        """Factors for the suffixes that a cell may carry; a bare number has the column's unit."""
        units = _UNITS.get(self.column.unit.replace("bytes/s", "bytes"), {})
        cells = {name: factor for name, factor in units.items() if name != PERCENT}
        if self.column.name == "cpu" and self.unit in COUNTERS:
            return {"": COUNTERS[self.unit]}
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
    return Recipe.parse(text).mapping


def plain(name: str) -> str:
    """A heading without case, spaces or punctuation: `CPU Request` is `cpurequest`."""
    return re.sub(r"[\s_.-]+", "", name.lower())


def title_and_unit(heading: str) -> tuple[str, str | None]:
    """`Memory [MiB]` is `Memory` in `MiB`."""
    bracketed = _BRACKETED.fullmatch(heading)
    return (bracketed[1], bracketed[2].strip()) if bracketed else (heading, None)


def positions_of(header: Sequence[str], names: str) -> tuple[int, ...]:
    """Where the heading is, or each of several with + between them; empty if one is not there."""
    known = {plain(title_and_unit(heading)[0]): at for at, heading in enumerate(header)}
    known |= {plain(heading): at for at, heading in enumerate(header)}
    parts = [plain(names)] if plain(names) in known else [*map(plain, names.split("+"))]
    return tuple(known[part] for part in parts) if known.keys() >= {*parts} else ()


def match_columns(
    header: Sequence[str], table: Table, mapping: Mapping[str, tuple[str, str | None]]
) -> list[Match]:
    """The headings that name a column of the table. A column may be named more than once."""
    synonyms = _SYNONYMS.get(table.name, {})
    columns = {c.name: c for c in (*table.columns, *[DURATION] * (DURATION.name in synonyms))}
    mapping = {ours: given for ours, given in mapping.items() if ours in columns}
    mapped = {plain(theirs): (ours, unit) for ours, (theirs, unit) in mapping.items()}
    matches = [
        Match(columns[ours], -1, None, joined)
        for ours, (theirs, _) in mapping.items()
        if "+" in theirs and columns[ours].kind in ("text", "time")
        if len(joined := positions_of(header, theirs)) > 1
    ]
    # A heading that serves twice, as in submitted=start,started=start, is copied.
    matches += [
        Match(columns[ours], -1, unit, joined)
        for ours, (theirs, unit) in mapping.items()
        if mapped[plain(theirs)][0] != ours and len(joined := positions_of(header, theirs)) == 1
    ]
    titles = {plain(title_and_unit(heading)[0]) for heading in header} | {*map(plain, header)}
    taken = {ours for heading, (ours, _) in mapped.items() if heading in titles}
    taken |= {match.column.name for match in matches}
    names: dict[str, tuple[str, str | None]] = {}
    for name in columns.keys() - taken:
        names[plain(name)] = (name, None)
        if plain(name) not in titles:
            names |= {other: (name, unit) for other, unit in synonyms.get(name, {}).items()}
    for position, heading in enumerate(header):
        title, unit = title_and_unit(heading)
        if (given := mapped.get(plain(heading))) or (given := mapped.get(plain(title))):
            matches.append(Match(columns[given[0]], position, given[1] or unit))
        elif given := names.get(plain(title)):
            matches.append(Match(columns[given[0]], position, unit or given[1]))
    if {"started", "ended"} <= {match.column.name for match in matches}:
        return [match for match in matches if match.column is not DURATION]
    return matches


def check_headings(file: str, header: Sequence[str], table: Table, found: list[Match]) -> list[str]:
    """The headings that will be ignored. One that looks like a slip for a column is refused."""
    names = [match.column.name for match in found]
    if repeated := {name for name in names if names.count(name) > 1}:
        name = min(repeated)
        raise InputError.at(file, f"more than one column is {name}; give --columns {name}=COLUMN")
    used = {position for match in found for position in (match.position, *match.joined)}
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
