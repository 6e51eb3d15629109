"""The sheets of an Excel workbook as text, which is then read as any table is."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.units import MIB
from slackwater.warehouse.parsing.compression import check_expansion

# A sheet is held as a rectangle from its first cell to its last, however few are filled.
MAX_CELLS = 30_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"(?:[^<>]*? s="(\d+)")?[^<>/]*>')
_PERCENT_FORMATS = ("9", "10")  # Excel's own 0% and 0.00%
_CELLS = pl.Schema({"letters": pl.Binary(), "row": pl.Binary(), "style": pl.Binary()})


def is_workbook(path: Path) -> bool:
    with zipfile.ZipFile(path) as zipped:
        return "xl/workbook.xml" in zipped.namelist()


def sheets(path: Path, name: str) -> dict[str, pl.DataFrame]:
    """Each sheet that holds something, from its first row, with no header set apart."""
    import fastexcel

    try:
        percentages = _survey(path, name)
        found = pl.read_excel(
            path.read_bytes(),
            sheet_id=0,
            has_header=False,
            infer_schema_length=0,
            drop_empty_rows=False,
            drop_empty_cols=False,
            raise_if_empty=False,
            read_options={"skip_rows": 0},
        )
    except InputError:
        raise
    except (fastexcel.FastExcelError, ElementTree.ParseError, LookupError, ValueError) as error:
        cause = f"the workbook is truncated or damaged ({str(error).splitlines()[0]})"
        raise InputError.at(name, cause) from None
    return {
        title: _as_shown(cells, percentages[title]) for title, cells in found.items() if len(cells)
    }


def _survey(path: Path, name: str) -> dict[str, pl.DataFrame]:
    """Refuse a workbook past the limits, and find each sheet's cells that show percentages."""
    found = {}
    with zipfile.ZipFile(path) as zipped:
        check_expansion(
            name, sum(part.file_size for part in zipped.infolist()), path.stat().st_size
        )
        styles = _percent_styles(zipped)
        for title, part in _parts(zipped).items():
            with zipped.open(part) as stream:
                cells = pl.concat(_filled_cells(stream))
            column, row = pl.col("column") - pl.min("column"), pl.col("row") - 1
            if (cells.select((column.max() + 1) * (row.max() + 1)).item() or 0) > MAX_CELLS:
                cause = f"the sheet {title!r} spans over {MAX_CELLS:,} cells"
                raise InputError.at(name, f"{cause}; clear stray ones, or save it as CSV UTF-8")
            found[title] = cells.with_columns(column, row).filter(pl.col("style").is_in(styles))
    return found


def _parts(zipped: zipfile.ZipFile) -> dict[str, str]:
    """Each sheet's file in the workbook, by its title."""
    links = ElementTree.fromstring(zipped.read("xl/_rels/workbook.xml.rels"))
    files = {link.attrib["Id"]: link.attrib["Target"].removeprefix("/xl/") for link in links}
    return {
        sheet.attrib["name"]: f"xl/{files[link]}"
        for sheet in ElementTree.fromstring(zipped.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, link in sheet.attrib.items()
        if key.endswith("}id")
    }


def _percent_styles(zipped: zipfile.ZipFile) -> list[int]:
    if "xl/styles.xml" not in zipped.namelist():
        return []
    styles = ElementTree.fromstring(zipped.read("xl/styles.xml"))
    formats = {*_PERCENT_FORMATS} | {
        own.get("numFmtId")
        for own in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in re.sub(r'"[^"]*"|\\.', "", own.get("formatCode", ""))  # a quoted % scales nothing
    }
    used = styles.iterfind("{*}cellXfs/{*}xf")
    return [number for number, style in enumerate(used) if style.get("numFmtId") in formats]


def _filled_cells(sheet: IO[bytes]) -> Iterator[pl.DataFrame]:
    rest = b""
    while True:
        block = sheet.read(MIB)
        whole, mark, rest = (rest[-MIB:] + block).rpartition(b">")
        cells = pl.DataFrame(_FILLED_CELL.findall(whole + mark), _CELLS, orient="row").cast(
            pl.String
        )
        numbers = {letters: _column_number(letters) for letters in cells["letters"].unique()}
        yield cells.select(
            pl.col("row", "style").cast(pl.Int64, strict=False),
            column=pl.col("letters").replace_strict(numbers, default=0, return_dtype=pl.Int64),
        )
        if not block:
            return


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _as_shown(cells: pl.DataFrame, percentages: pl.DataFrame) -> pl.DataFrame:
    """Excel keeps 80% as 0.8, and a duration of 36 hours as noon on the first day of 1900."""
    for (column,), found in percentages.group_by("column"):
        text = pl.col(cells.columns[min(column, cells.width - 1)])
        shown = (text.cast(pl.Float64, strict=False) * 100).round(7).cast(pl.String) + "%"
        is_percentage = pl.int_range(pl.len()).is_in(found["row"].implode())
        cells = cells.with_columns(pl.when(is_percentage).then(shown).fill_null(text))
    return cells.select(_duration_or_text(pl.col(name)).alias(name) for name in cells.columns)


def _duration_or_text(text: pl.Expr) -> pl.Expr:
    fields = text.str.extract_groups(r"^(?:1899-12-31|1900-01-(\d\d)) (\d\d)(:.*)$").struct
    hours = fields[0].cast(pl.Int64).fill_null(0) * 24 + fields[1].cast(pl.Int64)
    return (hours.cast(pl.String) + fields[2]).fill_null(text.str.replace_all(r"[\r\n]+", " "))
