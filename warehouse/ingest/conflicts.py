"""Rows of one source that are about the same thing and disagree: finding what tells them apart."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.settings.ingest import IngestSettings
from slackwater.warehouse.ingest.layers import Layers
from slackwater.warehouse.ingest.ledger import Origins
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.identity import explain_twins

# Published traces have a few rows that two of their files both hold.
_MAX_OVERLAP = 0.01


@dataclass(frozen=True)
class Twins:
    """Two rows for one `subject`, which differ in `column`, or else in nothing that was read."""

    subject: str
    rows: tuple[dict[str, Any], dict[str, Any]]
    column: str | None = None


class Conflict(Exception):
    """Raised where the files are not at hand; `refusal` turns it into a message."""

    def __init__(self, twins: Twins) -> None:
        super().__init__(twins)
        self.twins = twins


def twins_at(rows: pl.DataFrame, earlier: int, later: int, column: str | None = None) -> Twins:
    first, second = (rows.row(int(number), named=True) for number in (earlier, later))
    subject = repr(first.get("workload") or first.get("host"))
    if "time" in first:
        subject += f" at {first['time']:%Y-%m-%d %H:%M:%S} UTC"
    return Twins(subject, (first, second), column)


def require_agreement(layers: Layers, names: list[str], origins: Origins, total: int) -> None:
    """Within a source, neither a user's rows nor many of two published files' may disagree."""
    rows = layers.rows
    origin, strict, new = rows["origin"].to_numpy(), origins.is_strict(rows), origins.is_new(rows)
    for name, earlier, later in layers.disagreements(names, origins.in_source(rows)):
        across = origin[earlier] != origin[later]
        wrong = new[later] & (strict[later] | across & (across.sum() > _MAX_OVERLAP * total))
        for pair in np.flatnonzero(wrong)[:1]:
            raise Conflict(twins_at(rows, earlier[pair], later[pair], name))


def refusal(
    twins: Twins,
    origins: Origins,
    files: Mapping[str, SourceFile],
    settings: IngestSettings,
    cause: str | None = None,
) -> InputError:
    first, second = twins.rows
    one, other = (origins.name(row["origin"]) for row in twins.rows)
    subject = twins.subject
    if twins.column:
        values = (row[twins.column] for row in twins.rows)
        shown = (f"{value:.12g}" if isinstance(value, float) else value for value in values)
        subject += ", with {} {} and {}".format(twins.column, *shown)
    cause = cause or _telling_column(twins, origins, files, settings)
    if one != other:
        cause = cause or (
            "if one corrects the other, ingest them one by one into a --trace, the right one "
            "last; if they hold different things, give each its own --trace"
        )
        return InputError(f"{one} and {other} both have {subject}; {cause}")
    if not cause:
        cause = "no other column tells them apart, so remove the wrong one"
        if "time" in first and settings.timezone == "UTC":
            cause += ", or give --timezone if the clocks went back then"
    earlier = f"it and line {first['line']}" if first.get("line") else "two rows"
    return InputError.at(one, f"{earlier} both have {subject}; {cause}", second.get("line"))


def refuse_unless_repeats(
    twins: Twins, origins: Origins, files: Mapping[str, SourceFile], settings: IngestSettings
) -> None:
    """Two containers that use the same amount are still two."""
    if cause := _telling_column(twins, origins, files, settings):
        raise refusal(twins, origins, files, settings, cause)


def _telling_column(
    twins: Twins, origins: Origins, files: Mapping[str, SourceFile], settings: IngestSettings
) -> str | None:
    places = [(files.get(origins.name(row["origin"])), row.get("line")) for row in twins.rows]
    return explain_twins(places, settings, agree=not twins.column)
