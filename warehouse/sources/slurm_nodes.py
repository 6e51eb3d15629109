"""Slurm's nodes as hosts, labelled with their partitions: `scontrol show nodes` or `sinfo`."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import Any

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import HOSTS
from slackwater.core.units import MIB, counted
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.parsing.lines import numbered_lines
from slackwater.warehouse.parsing.rows import Batch, Rows
from slackwater.warehouse.readers import Reader

ADVISED = "run `scontrol show nodes`, or `sinfo -N -o '%N|%P|%c|%m|%G|%T'`"
MAX_NODES = 1_000_000
# Our name for a field, and its names in scontrol's text, sinfo's headings and their JSON.
_FIELDS = {
    "nodes": ("NodeName", "HOSTNAMES", "NODELIST", "name"),
    "partitions": ("Partitions", "PARTITION", "partitions"),
    "cpus": ("CPUEfctv", "CPUTot", "CPUS", "CPUS(A/I/O/T)", "effective_cpus", "cpus"),
    "megabytes": ("RealMemory", "MEMORY", "real_memory"),
    "withheld": ("MemSpecLimit", "specialized_memory"),
    "gres": ("Gres", "GRES", "gres"),
    "state": ("State", "STATE", "state"),
}
_OWN_HEADINGS = {"PARTITION", "NODES", "CPUS", "CPUS(A/I/O/T)", "GRES"}
_GRES = r"^([\w.-]+(:[\w.+-]+){0,3}(,|$))*$"
_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")
_JSON = re.compile(r'(?s)\A\s*\{.*"nodes":\s*\[\s*\{.*"real_memory"')
Record = tuple[int, dict[str, Any]]


def _cells(line: str, most: int = 0) -> list[str]:
    """Split at the first of the separators that people give to sinfo -o, or else at spaces."""
    separator = next((mark for mark in "|;\t" if mark in line), None)
    if not separator and " " not in line.strip():
        separator = ","
    return [cell.strip() for cell in line.split(separator, most - 1)]


def _is_header(line: str) -> bool:
    cells = set(_cells(line))
    named = cells & {"NODELIST", "HOSTNAMES"} and cells & _OWN_HEADINGS
    return bool(named) and "JOBID" not in cells  # which is squeue's


def recognises(file: SourceFile, settings: IngestSettings) -> bool:
    lines = [line.strip() for line in file.first_lines(200)]
    if any(line.startswith("NodeName=") for line in lines[:5]):
        return any("CPUTot=" in line for line in lines)
    return any(map(_is_header, lines[:5])) or bool(_JSON.match("\n".join(lines)))


def _from_scontrol(lines: list[tuple[int, str]]) -> Iterator[Record]:
    starts = [at for at, (_, text) in enumerate(lines) if text.startswith("NodeName=")]
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        text = " ".join(text for _, text in lines[start:stop])
        # Reasons and comments are free text, which may look like fields.
        text = re.split(r" (?:Reason|Comment|Extra)=", text)[0]
        yield lines[start][0], {"Partitions": ""} | dict(re.findall(r"(?:^| )(\w+)=(\S*)", text))


def _from_sinfo(lines: list[tuple[int, str]]) -> Iterator[Record]:
    header: list[str] = []
    for number, text in lines:
        if _is_header(text):
            header = _cells(text)
        elif header:
            cells = _cells(text, len(header) if header[-1] == "REASON" else 0)
            record = dict(zip(header, cells, strict=True)) if len(cells) == len(header) else {}
            if "NODELIST" in record:  # the names that jobs know, where both are given
                record.pop("HOSTNAMES", None)
            yield number, record


def _from_json(file: SourceFile) -> Iterator[Record]:
    try:
        with file.open() as stream:
            nodes = [dict(node) for node in json.load(stream)["nodes"]]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError.at(file.name, f"its JSON cannot be read ({error}); {ADVISED}") from None
    for number, node in enumerate(nodes, start=1):
        lists = {key: ",".join(map(str, v)) for key, v in node.items() if isinstance(v, list)}
        yield number, node | lists


def _rows(file: SourceFile) -> Rows:
    if _JSON.match("\n".join(file.first_lines(200))):
        records = list(_from_json(file))
    else:
        lines = [line for block in numbered_lines(file) for line in block.rows()]
        by_field = any(text.startswith("NodeName=") for _, text in lines[:5])
        records = list(_from_scontrol(lines) if by_field else _from_sinfo(lines))
    columns = {
        field: [next((str(r[n]) for n in names if r.get(n) is not None), None) for _, r in records]
        for field, names in _FIELDS.items()
    }
    frame = pl.DataFrame(columns, dict.fromkeys(_FIELDS, pl.String))
    if frame["cpus"].is_null().all():
        raise InputError.at(file.name, f"it does not give the nodes' CPUs; {ADVISED}")
    if frame.select(pl.any_horizontal(pl.col("cpus", "megabytes").str.ends_with("+")).any()).item():
        raise InputError.at(file.name, f"sinfo has put unequal nodes on one line; {ADVISED}")
    return Rows(file.name, frame.with_columns(line=pl.Series([line for line, _ in records])))


def expand_hostlist(text: str) -> list[str]:
    """The names in `a[01-03,7],rack[1-2]n[1-4]`; none if it is cut short or past the limit."""
    names: list[str] = []
    for item in re.split(r",(?![^\[]*\])", text):
        parts: list[Sequence[str]] = []
        for at, piece in enumerate(re.split(r"\[([^\[\]]*)\]", item)):
            spans = [_RANGE.fullmatch(span) for span in piece.split(",")] if at % 2 else []
            ranges = [(len(s[1]), range(int(s[1]), int(s[2] or s[1]) + 1)) for s in spans if s]
            if not all(spans) or "[" in piece or sum(len(r) for _, r in ranges) > MAX_NODES:
                return []
            parts.append([f"{n:0{width}}" for width, r in ranges for n in r] if at % 2 else [piece])
        if not item or len(names) + prod(map(len, parts)) > MAX_NODES:
            return []
        names += map("".join, product(*parts))
    return names


def _nodes(rows: Rows) -> pl.DataFrame:
    """A row for each node in each of its partitions."""
    rows.reject(pl.col("nodes").is_null(), "its fields do not match the headings")
    rows.frame = rows.frame.with_columns(
        pl.col("cpus").str.extract(r"([^/]*)$"),
        pl.col("gres").str.replace_all(r"\([^)]*\)|^N/A$", ""),
        pl.col("state").str.to_lowercase(),
    )
    rows.reject(pl.col("cpus").is_null(), "it has no count of CPUs")
    for name in ("cpus", "megabytes", "withheld"):
        whole = rows.frame[name].cast(pl.UInt32, strict=False).cast(pl.Float64)
        rows.convert(name, whole, "a whole number")
    rows.reject(pl.col("state").str.contains("futu?r"), "it is a future node", malformed=False)
    rows.reject(pl.col("partitions") == "", "it is in no partition", malformed=False)
    rows.reject(~(pl.col("cpus") > 0).fill_null(False), "it has no CPUs", malformed=False)
    rows.reject(~pl.col("gres").str.contains(_GRES), f"its GRES is cut short; {ADVISED}")
    names = pl.Series([expand_hostlist(text) for text in rows.frame["nodes"]], dtype=pl.List(str))
    rows.frame = rows.frame.with_columns(host=names)
    rows.reject(pl.col("host").list.len() == 0, "its list of nodes cannot be read")
    if rows.frame["gres"].is_null().all():
        rows.notes.append(f"The nodes' GPUs are not listed. If they have any, {ADVISED}.")
    each_gpu = pl.col("gres").str.extract_all(r"(?:^|,)gpu(?::[^,]*|\b)")
    count = pl.element().str.extract(r":(\d+)$").cast(pl.Float64, strict=False).fill_null(1)
    megabytes = pl.col("megabytes") - pl.col("withheld").fill_null(0)
    return rows.frame.select(
        "host",
        labels=pl.col("partitions").str.replace_all("*", "", literal=True).str.split(","),
        cpu="cpus",
        memory=pl.when(megabytes > 1).then(megabytes * MIB),  # 1 where Slurm does not track it
        gpu=each_gpu.list.eval(count).list.sum().abs(),  # an empty sum is -0
        down=pl.col("state").str.contains("drain|drng|fail|(^|[+,])down"),
    ).explode("host")


def read(files: Sequence[SourceFile], settings: IngestSettings) -> Iterator[Batch]:
    found = []
    for file in files:
        rows = _rows(file)
        found.append(_nodes(rows))
        yield rows.tally()
    sizes = pl.col("cpu", "memory", "gpu")
    nodes = pl.concat(found).explode("labels").group_by("host", maintain_order=True)
    hosts = nodes.agg(
        sizes.drop_nulls().first(),
        pl.col("labels").drop_nulls().unique().sort().str.join("|").replace("", None),
        pl.col("down").any(),
        differ=pl.any_horizontal(sizes.drop_nulls().n_unique() > 1),
    )
    for name in hosts.filter("differ")["host"].head(1):
        raise InputError(f"the node {name!r} is listed with different sizes; ingest one listing")
    down = int(hosts["down"].sum())
    note = f"Counted as working, though down or drained when listed: {counted(down, 'node')}."
    yield Batch(HOSTS, hosts.drop("down", "differ"), notes=(note,) if down else ())


READER = Reader("Slurm's nodes, from scontrol show nodes or sinfo", recognises, read, rank=-2)
