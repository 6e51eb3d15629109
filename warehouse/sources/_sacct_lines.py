"""Splitting the lines of `sacct --parsable2`, which quotes nothing, not even a bar in a field."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from slackwater.warehouse.parsing.lines import numbered_lines
from slackwater.warehouse.parsing.rows import Rows
from slackwater.warehouse.parsing.sheet import Sheet

_FREE_TEXT = {"jobname", "constraints", "comment", "admincomment", "systemcomment", "extra"}
_FREE_TEXT |= {"submitline", "workdir", "stdin", "stdout", "stderr", "container", "licenses"}
_LABELS = ("cluster", "user", "group", "account", "partition", "qos")
_MAX_LABELS = 2_000
_DOUBTFUL = (
    "it is unclear which field holds its spare bars; leave the free text out of sacct's --format, "
    "or use sacct --json"
)
# What the fields look like that never hold a bar. They show where the others begin and end.
_SHAPES = {
    name: shape
    for shape, names in {
        r"[0-9][^|]*|Unknown|None|INVALID": (
            *("jobid", "jobidraw", "submit", "eligible", "start", "end", "elapsed", "elapsedraw"),
            *("suspended", "totalcpu", "exitcode", "alloccpus", "ncpus", "allocnodes", "nnodes"),
        ),
        r"[0-9][^|]*|UNLIMITED|Partition_Limit|INVALID|": (
            *("uid", "gid", "timelimit", "timelimitraw", "reqcpus", "reqnodes", "reqmem"),
        ),
        r"(?:[A-Z_]{2,}(?: by [^|]*)?\+?)?": ("state",),
        r"(?:[^|]+=[^|]+)?": ("reqtres", "alloctres"),
        "": ("",),  # --parsable ends each line with a bar
    }.items()
    for name in names
}


def split(sheet: Sheet, kept: Sequence[str | None]) -> Iterator[Rows]:
    """The sheet's rows, with the columns that `kept` names by position."""
    names, cells = [name.lower() for name in sheet.header], pl.col("cells")
    count = cells.list.len()
    wrong_width = pl.format(f"it has {{}} fields, not {len(names)}", count)
    for lines in numbered_lines(sheet.file):
        lines = lines.filter(
            pl.col("line") > sheet.header_line, pl.col("text").str.contains("[^|]")
        )
        if _FREE_TEXT.intersection(names):
            lines = _rejoined(lines, len(names))
        rows = Rows(sheet.file.name, lines.with_columns(cells=pl.col("text").str.split("|")))
        repeated = pl.col("text") == "|".join(sheet.header)
        rows.reject(repeated, "it repeats the header", malformed=False)
        rows.reject(count < len(names), wrong_width)
        if not sheet.header_line and not rows.frame.select((count == len(names)).any()).item():
            rows.reject(count > len(names), wrong_width)  # --columns is wrong, not every job odd
        barred = rows.frame.filter(count > len(names))
        if len(barred):
            found = _place_bars(barred, names, kept, rows.frame.filter(count == len(names)))
            rows.frame = rows.frame.join(found, on="line", how="left", maintain_order="left")
            rows.reject(pl.col("doubtful"), _DOUBTFUL)
            rows.frame = rows.frame.with_columns(cells=pl.coalesce("placed", cells))
            rows.reject(count > len(names), wrong_width)
        fields = (cells.list.get(at).str.strip_chars().alias(n) for at, n in enumerate(kept) if n)
        rows.frame = rows.frame.select("line", *fields)
        yield rows


def _rejoined(lines: pl.DataFrame, width: int) -> pl.DataFrame:
    """Line breaks in free text are not quoted either. Short lines that add up to a row are one."""
    bars = pl.col("text").str.count_matches("|", literal=True)
    short = lines.with_row_index("place").with_columns(bars=bars).filter(bars < width - 1)
    starts: dict[int, int] = {}
    pieces: list[tuple[int, int]] = []
    total = 0
    for place, line, _, count in short.iter_rows():
        if pieces and (place != pieces[-1][0] + 1 or not total):
            pieces, total = [], 0
        pieces.append((place, line))
        total += count
        if total >= width - 1:
            starts |= {each: pieces[0][1] for _, each in pieces}
            total = 0
    if not starts:
        return lines
    rows = lines.group_by(pl.col("line").replace(starts), maintain_order=True)
    return rows.agg(pl.col("text").str.join(" "))


def _place_bars(
    barred: pl.DataFrame, names: Sequence[str], kept: Sequence[str | None], plain: pl.DataFrame
) -> pl.DataFrame:
    """The cells of lines with spare bars, as `placed` by the strictest shapes that fit them.

    A line is `doubtful` if those shapes allow two readings that differ in more than the job's name.
    """
    settled = [at for at, name in enumerate(kept) if name and name != "jobname"]
    placed, other = pl.col("placed"), pl.col("other")
    found = []
    for shapes in _attempts(names, plain):
        tried = barred.select(
            "line",
            "text",
            placed=_cells(names, kept, shapes, short_name=True),
            other=_cells(names, kept, shapes, short_name=False),
        )
        doubtful = placed.list.gather(settled) != other.list.gather(settled)
        found.append(tried.drop_nulls("placed").select("line", placed, doubtful=doubtful))
        barred = tried.filter(placed.is_null())
    return pl.concat(found)


def _attempts(names: Sequence[str], plain: pl.DataFrame) -> Iterator[dict[str, str]]:
    """The shapes of fields, from the likeliest to the loosest. `.*` stands for any text."""
    seen = {}
    for name in filter(names.__contains__, _LABELS):
        values = plain["cells"].list.get(names.index(name)).unique().str.escape_regex()
        if 0 < len(values) <= _MAX_LABELS:
            seen[name] = "|".join(values)
    usual = dict.fromkeys(_FREE_TEXT, "(?:[^|](?:.*[^|])?)?") | {"workdir": "(?:/.*)?"}
    yield _SHAPES | usual | seen
    yield _SHAPES | usual
    yield _SHAPES | dict.fromkeys(_FREE_TEXT, ".*")
    yield dict.fromkeys(names, ".*") | _SHAPES
    yield dict.fromkeys(_FREE_TEXT, ".*")  # some value is damaged, and its parser will say which


def _cells(
    names: Sequence[str], kept: Sequence[str | None], shapes: Mapping[str, str], short_name: bool
) -> pl.Expr:
    """A line's cells, or null. The job's name takes as few bars as it can, or as many."""
    groups = []
    for name, wanted in zip(names, kept, strict=True):
        shape = shapes.get(name, "[^|]*")
        if (name == "jobname") == short_name:
            shape = f"(?U:{shape})"  # as short as it can be
        groups.append(f"({shape})" if wanted else f"(?:{shape})()")
    fields = pl.col("text").str.extract_groups("^" + r"\|".join(groups) + "$").struct
    return pl.when(fields[0].is_not_null()).then(pl.concat_list(fields.unnest()))
