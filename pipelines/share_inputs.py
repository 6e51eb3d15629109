"""Reading the two tables of `share`, whose columns depend on each other."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.schema import Column, Table
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.tables.inputs import HOSTS
from slackwater.core.units import parse_quantity
from slackwater.placement.shares.allocation import RESOURCES
from slackwater.warehouse.parsing.columns import check_headings, match_columns, plain
from slackwater.warehouse.parsing.files import list_source
from slackwater.warehouse.parsing.single_table import single_table
from slackwater.warehouse.parsing.user_table import find_table, read_table_file

Source = str | Path | pl.DataFrame
TENANTS = Table(
    "tenants",
    "What one task of each tenant needs. Any other column that the hosts have too is a resource.",
    ("tenant",),
    (
        Column("tenant", "text", "Name of the user or team", required=True),
        Column("cpu", "float", "CPU of one task", "cores"),
        Column("memory", "float", "Memory of one task", "bytes"),
        Column("gpu", "float", "GPUs of one task", "GPUs"),
        Column("weight", "float", "Its entitlement beside the others'; 1 if empty"),
        Column("allowed", "text", "Host names or labels that it may use, separated by |"),
        Column("max_tasks", "float", "The most tasks that it wants; no limit if empty"),
    ),
)


def read_inputs(tenants: Source, hosts: Source) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """Both tables, and the names of the resources. Frames are checked just as files are."""
    with TemporaryDirectory() as scratch:
        tenants, hosts = _path(tenants, TENANTS, scratch), _path(hosts, HOSTS, scratch)
        offered = {plain(heading) for heading in _other_headings(hosts, HOSTS)}
        others = _other_headings(tenants, TENANTS)
        resources = [heading for heading in others if plain(heading) in offered]
        unknown = [heading for heading in others if heading not in resources]
        tenant_rows = _read(tenants, TENANTS, resources, unknown)
        for name in unknown:
            if any(map(_is_amount, tenant_rows[name].drop_nulls())):
                raise InputError.at(
                    tenants.name,
                    f"{name!r} looks like a resource, but {hosts.name} has no such column; "
                    "add it there, or remove it",
                )
        return tenant_rows, _read(hosts, HOSTS, resources), [*RESOURCES, *resources]


def _is_amount(text: str) -> bool:
    try:
        parse_quantity(text.replace(",", "."))
    except InputError:
        return False
    return True


def _path(source: Source, table: Table, scratch: str) -> Path:
    if not isinstance(source, pl.DataFrame):
        return single_table(
            Path(source), lambda file: find_table(file, table, IngestSettings()), Path(scratch)
        )
    path = Path(scratch, f"{table.name}.parquet")
    source.write_parquet(path)
    return path


def _other_headings(path: Path, table: Table) -> list[str]:
    """None for a file that is no such table: reading it then says why."""
    sheet = find_table(list_source(path)[0], table, IngestSettings())
    if sheet is None:
        return []
    matches = match_columns(sheet.header, table, {})
    return list(dict.fromkeys(check_headings(path.name, sheet.header, table, matches)))


def _read(
    path: Path, table: Table, resources: Sequence[str], texts: Sequence[str] = ()
) -> pl.DataFrame:
    extra = [Column(name, "float", "A further resource") for name in resources]
    extra += [Column(name, "text", "A remark") for name in texts]
    rows = read_table_file(path, replace(table, columns=(*table.columns, *extra)))
    names = rows[table.key[0]]
    for name in names.filter(names.is_duplicated()):
        raise InputError.at(path.name, f"the {table.key[0]} {name!r} has more than one row")
    return rows
