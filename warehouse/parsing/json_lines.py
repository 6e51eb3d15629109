"""JSON lines as a Parquet table. A nested field is named as in `labels.pod`."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import polars as pl

from slackwater.core.errors import InputError
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.lines import numbered_lines


def is_json_lines(file: SourceFile) -> bool:
    """One line alone is more likely a document, unless the file's name says otherwise."""
    if not "".join(file.first_lines(1)).lstrip().startswith("{"):
        return False
    first, *others = file.first_lines(3)
    is_named = re.search(r"\.(jsonl|ndjson)\b", file.name.lower())
    return bool(_record(first) and (is_named or "".join(others).strip()))


def as_parquet(file: SourceFile, scratch: Path) -> SourceFile:
    """The same rows under the same name."""
    table = scratch / uuid4().hex
    parts = []
    try:
        for number, lines in enumerate(numbered_lines(file)):
            if len(lines):
                _frame(file, lines).write_parquet(part := table.with_suffix(f".{number}"))
                parts.append(pl.scan_parquet(part, glob=False, hive_partitioning=False))
        pl.concat(parts, how="diagonal_relaxed").sink_parquet(table)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = f"its lines do not make one table ({str(error).splitlines()[0]})"
        raise InputError.at(file.name, cause) from None
    return SourceFile(file.name, table)


def _frame(file: SourceFile, lines: pl.DataFrame) -> pl.DataFrame:
    # Python writes these two words, which JSON does not have.
    texts = lines["text"].str.replace_all(r'(":\s*)NaN\b', "${1}null")
    texts = texts.str.replace_all(r'(":\s*)(-?)Infinity\b', '${1}"${2}inf"')
    try:
        frame = pl.read_ndjson("\n".join(texts).encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        for line, text in lines.iter_rows():
            if not _record(text):
                raise InputError.at(file.name, "it is not a whole JSON object", line) from None
        raise
    while nested := [name for name, kind in frame.schema.items() if kind == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    # A list, such as a host's labels, is written with bars in any other table.
    lists = pl.selectors.list(pl.selectors.string())
    return frame.with_columns(lists.list.join("|"))


def _record(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(text), dict):
            return record
    return {}
