"""Finding the column of a user's readings that tells different things under one name apart."""

import re
from collections.abc import Sequence

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import READINGS
from slackwater.core.units import HOUR
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.user_table import UserTable, find_table

_ENOUGH_TURNS = 10
_ROWS_LOOKED_AT = 50_000
Place = tuple[SourceFile | None, int | None]


def _open(file: SourceFile | None, settings: IngestSettings) -> UserTable | None:
    sheet = file and find_table(file, READINGS, settings)
    return UserTable(sheet, READINGS, settings) if sheet else None


def _labels(table: UserTable) -> dict[str, int]:
    """The columns that may say what a row is about, by heading."""
    places = {m.position for m in table.matches if m.column.name in ("host", "owner")}
    return {h: at for at, h in enumerate(table.sheet.header) if h in table.ignored or at in places}


def _choices(table: UserTable, heading: str, value: object) -> str:
    (name,) = (match for match in table.matches if match.column.name == "workload")
    names = "+".join(table.sheet.header[at] for at in name.joined or [name.position])
    if re.fullmatch(r"\d\d?:\d\d\S*( [AP]M)?", str(value)):
        (time,) = (match for match in table.matches if match.column.name == "time")
        return f"add time={table.sheet.header[time.position]}+{heading} to --columns"
    summed = "+".join(filter(None, (table.recipe.summed, heading)))
    return (
        f"add to --columns workload={names}+{heading} to make each a workload, "
        f"{heading}=={value or ''} to pick one, sum={summed} to add them up, or mean={heading} if "
        "they measure the same thing"
    )


def _cells(table: UserTable, line: int) -> dict[str, tuple[str | None, bool]]:
    """The line's labels, each with whether that column's values recur."""
    labels = _labels(table)
    for rows, _ in table.parsed([*labels.values()]) if labels else ():
        texts = rows.frame.select(table.text(at).alias(heading) for heading, at in labels.items())
        for row in texts.filter(rows.frame["line"] == line).head(1).to_dicts():
            return {
                h: (cell, texts[h].n_unique() <= max(len(texts) / 2, 2)) for h, cell in row.items()
            }
    return {}


def explain_twins(places: Sequence[Place], settings: IngestSettings, *, agree: bool) -> str | None:
    """Which column differs between two rows, and what to do. Rows that `agree` may be repeats."""
    cells = []
    for file, line in places:
        if not line or not (table := _open(file, settings)):
            return None
        cells.append(_cells(table, line))
    first, second = cells
    differing = [h for h in first if h in second and first[h][0] != second[h][0]]
    # A row's own number, or a further measurement, differs too but tells nothing apart.
    recurring = [heading for heading in differing if first[heading][1]]
    telling = [h for h in recurring or differing * (not agree) if not _is_measured(first[h][0])]
    if not telling or table is None:
        return None
    heading = min(telling, key=lambda h: (first[h][0] or "").isdecimal())
    return f"they differ in {heading}, so {_choices(table, heading, first[heading][0])}"


def _is_measured(cell: str | None) -> bool:
    return "." in (cell or "") and str(cell).replace(".", "", 1).lstrip("-").isdecimal()


def refuse_interleaved(file: SourceFile, settings: IngestSettings) -> None:
    """Things that are sampled in turn never share a time, and would be averaged unnoticed."""
    table = _open(file, settings)
    if not table or table.is_averaged or not (labels := _labels(table)):
        return
    for rows, _ in table.parsed([*labels.values()]):
        series = [name for name in ("workload", "tenant", "part") if name in rows.frame]
        some = rows.frame["workload"].unique(maintain_order=True).head(_ROWS_LOOKED_AT // 250)
        frame = rows.frame.filter(pl.col("workload").is_in(some.implode())).head(_ROWS_LOOKED_AT)
        for heading, at in labels.items():
            labelled = frame.select(*series, "time", label=table.text(at)).drop_nulls("time")
            for name, label in _taking_turns(labelled, series).head(1).rows():
                cause = f"the rows of {name!r} are of several things, which differ in {heading}"
                raise InputError.at(file.name, f"{cause}; {_choices(table, heading, label)}")
        return


def _taking_turns(rows: pl.DataFrame, series: list[str]) -> pl.DataFrame:
    """Workloads whose labels alternate, while each label alone is sampled steadily."""
    label, gap = pl.col("label"), pl.col("gap")
    rows = (
        rows.filter(label.str.contains(r"\p{L}"))
        .sort("time")
        .with_columns(gap=pl.col("time").dt.epoch("s").diff().over(*series, "label"))
        .with_columns(steady=((gap / gap.median() - 1).abs() < 0.2).over(*series, "label"))
    )
    judged = rows.group_by(series, maintain_order=True).agg(
        label.first(),
        turns=(label != label.shift()).mean() > 0.6,
        steady=(pl.col("steady").mean() > 0.9) & (gap.median() <= HOUR),
        enough=pl.len() >= _ENOUGH_TURNS * label.n_unique(),
    )
    return judged.filter("turns", "steady", "enough").select("workload", "label")
