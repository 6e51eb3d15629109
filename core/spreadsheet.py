"""CSV that is safe to open in a spreadsheet."""

from pathlib import Path

import polars as pl


def to_csv(frame: pl.DataFrame, path: Path | None = None) -> str | None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    nested = [name for name, dtype in frame.schema.items() if dtype.is_nested()]
    frame = frame.with_columns(
        pl.col(pl.Categorical, pl.Enum).cast(pl.String),
        pl.col(pl.Duration).dt.total_seconds(),
        *(
            pl.struct(pl.col(name).alias("v"))
            .struct.json_encode()
            .str.slice(5)
            .str.head(-1)
            .alias(name)
            for name in nested
        ),
    )
    text = pl.col(pl.String)
    formula = text.str.contains(r"^\s*[=+\-@]") & ~text.str.contains(r"^[+-]?[\d.]+$")
    safe = frame.with_columns(pl.when(formula).then("'" + text).otherwise(text).name.keep())
    return safe.write_csv(path)
