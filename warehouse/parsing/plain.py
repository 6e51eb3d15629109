"""The quick way through many small files that a program filled with nothing but numbers."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from slackwater.warehouse.parsing.rows import Rows
from slackwater.warehouse.parsing.sheet import Sheet


def plain_numbers(sheets: Sequence[Sheet], names: Sequence[str | None]) -> Rows | None:
    """All the sheets' rows, as `Rows.join` gives them; `names` are as for `Sheet.chunks`.

    None unless the sheets are laid out alike and every cell is a number. This parser cannot say
    which line is wrong, so anything else is left to the one that can.
    """
    layouts = {(tuple(sheet.header), sheet.separator, sheet.header_line) for sheet in sheets}
    if len(layouts) > 1 or not all(sheet.file.is_plain_text for sheet in sheets):
        return None
    files = {str(sheet.file.path): sheet.file.name for sheet in sheets}
    # Unused columns are parsed too, or a row with too many fields would pass.
    columns = [name or f"unused {at}" for at, name in enumerate(names)]
    try:
        frame = pl.scan_csv(
            list(files),
            has_header=False,
            skip_lines=sheets[0].header_line,
            separator=sheets[0].separator,
            quote_char=None,
            schema=dict.fromkeys(columns, pl.Float64),
            glob=False,
            include_file_paths="file",
        ).collect()
    except (pl.exceptions.PolarsError, OSError):
        return None
    if frame.is_empty() or any(column.has_nulls() for column in frame):
        return None
    sizes, paths = frame["file"].rle().struct.unnest()
    first_line = sheets[0].header_line + 1
    lines = np.concatenate([np.arange(size, dtype=np.int32) for size in sizes]) + first_line
    numbers = frame.select(name for name in names if name)
    return Rows.of_files([files[path] for path in paths], sizes, numbers.with_columns(line=lines))
