"""Rows on their way from a file to a table, with an account of those that are set aside."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from slackwater.core.schema import Table
from slackwater.warehouse.parsing.rules import rules_for

_REJECTED = pl.Schema(
    {"file": pl.String(), "line": pl.Int64(), "reason": pl.String(), "malformed": pl.Boolean()}
)
_NONE_REJECTED = _REJECTED.to_frame()


@dataclass(frozen=True)
class Batch:
    """What a reader yields: rows for a table, an account of source rows, or both.

    `facts` are fields of `TraceInfo` that the format settles, such as `memory_kind`. `notes`
    tell the user what was assumed or left out.
    """

    table: Table | None = None
    frame: pl.DataFrame = field(default_factory=pl.DataFrame)
    file: str = ""
    read: int = 0
    used: int = 0
    rejected: pl.DataFrame = field(default_factory=_REJECTED.to_frame)
    facts: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # These are all the hosts that there are now, so any others of earlier sources are dropped.
    all_hosts: bool = False
    # The rows are a user's own, so two that are about the same thing must agree.
    strict: bool = False
    # The headings of the columns whose unit nothing stated, which the ingest checks.
    unstated: Mapping[str, str] = field(default_factory=dict)


class Rows:
    """Some rows of one file. `frame` holds those still in use, and has a `line` column."""

    def __init__(self, file: str, frame: pl.DataFrame) -> None:
        self.file, self.frame, self.read = file, frame, len(frame)
        self.notes: list[str] = []
        self._rejected: list[pl.DataFrame] = []

    @classmethod
    def of_files(cls, files: Sequence[str], sizes: Iterable[int], frame: pl.DataFrame) -> "Rows":
        """So many rows of each file, one after another. The frame gains a `file` column."""
        names = pl.Series(files, dtype=pl.Enum(sorted(set(files))))
        which = np.repeat(np.arange(len(files), dtype=np.uint32), list(sizes))
        return cls(files[0], frame.with_columns(file=names.gather(which)))

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        """Rows of many small files with the same columns, which are quicker to handle as one."""
        frame = pl.concat([part.frame for part in parts], rechunk=True)
        joined = cls.of_files([p.file for p in parts], [len(p.frame) for p in parts], frame)
        joined.read = sum(part.read for part in parts)
        joined._rejected += [frame for part in parts for frame in part._rejected]
        return joined

    def add_unreadable(self, lines: list[int], reasons: list[str]) -> None:
        """Count lines that could not even be split into fields."""
        self.read += len(lines)
        found = {"file": self.file, "line": lines, "reason": reasons, "malformed": True}
        self._rejected.append(pl.DataFrame(found, _REJECTED))

    def reject(self, where: pl.Expr, reason: str | pl.Expr, *, malformed: bool = True) -> None:
        """Set rows aside. Those that are sound but of no use are not `malformed`."""
        mask = self.frame.select(where.fill_null(False)).to_series()
        if mask.any():
            text = pl.lit(reason) if isinstance(reason, str) else reason
            file = pl.col("file") if "file" in self.frame else pl.lit(self.file).alias("file")
            found = self.frame.filter(mask).select(file, "line", reason=text, malformed=malformed)
            self._rejected.append(found.cast(_REJECTED))
            self.frame = self.frame.filter(~mask)

    def convert(self, name: str, values: pl.Series, expected: str) -> None:
        """Replace a column with its parsed values, rejecting the rows that did not parse."""
        self.frame = self.frame.with_columns(_parsed=values)
        shown = pl.col(name).cast(pl.String).str.slice(0, 40)
        reason = pl.concat_str(pl.lit(f"{name} is '"), shown, pl.lit(f"', not {expected}"))
        self.reject(pl.col("_parsed").is_null() & pl.col(name).is_not_null(), reason)
        self.frame = self.frame.drop(name).rename({"_parsed": name})

    def tally(self) -> Batch:
        """The account alone, for a reader that merges the rows into a table's rows later."""
        rejected = pl.concat([_NONE_REJECTED, *self._rejected])
        return Batch(
            file=self.file,
            read=self.read,
            used=len(self.frame),
            rejected=rejected.sort("file", "line") if len(self._rejected) > 1 else rejected,
            notes=tuple(self.notes),
        )

    def finish(
        self, table: Table, facts: Mapping[str, Any] | None = None, /, **columns: pl.Expr | str
    ) -> Batch:
        """Add the columns, keep those that the table declares, and apply the table's rules."""
        frame = self.frame.with_columns(**columns)
        kept = {name: dtype for name, dtype in table.schema.items() if name in frame}
        self.frame = frame.select("line", *["file"] * ("file" in frame), *kept).cast(
            pl.Schema(kept)
        )
        rules, broken = rules_for(table, tuple(kept))
        if self.frame.select(broken).item():
            for where, reason, malformed in rules:
                self.reject(where, reason, malformed=malformed)
        return replace(self.tally(), table=table, frame=self.frame, facts=facts or {})


def trimmed(frame: pl.DataFrame) -> pl.DataFrame:
    """With all text as trimmed strings, and null in place of empty ones."""
    texts = [
        name
        for name, kind in zip(frame.columns, frame.dtypes, strict=True)
        if kind in (pl.String, pl.Categorical, pl.Enum)
    ]
    if not texts:
        return frame
    text = pl.col(texts).cast(pl.String).str.strip_chars()
    return frame.lazy().with_columns(pl.when(text != "").then(text)).collect()
