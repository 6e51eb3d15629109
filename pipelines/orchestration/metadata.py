"""What Dagster shows of tables and results, taken from their declarations."""

from collections.abc import Iterable, Sequence
from typing import Any

import dagster as dg

from slackwater.core.schema import Table
from slackwater.pipelines.step import Result, Step
from slackwater.warehouse.home import Home
from slackwater.warehouse.manifest import StoredFile


def asset_key(name: str) -> dg.AssetKey:
    return dg.AssetKey(["slackwater", name])


def schema_metadata(tables: Sequence[Table]) -> dict[str, Any]:
    """The first table is the asset's own; any others are listed under their names."""
    schemas = [
        dg.TableSchema([dg.TableColumn(c.name, c.sql_type, c.comment) for c in table.columns])
        for table in tables
    ]
    names = ["dagster/column_schema", *(f"{table.name} columns" for table in tables[1:])]
    own = {"dagster/table_name": tables[0].name} if tables else {}
    return own | dict(zip(names, schemas, strict=False))


def result_metadata(step: Step, result: Result) -> dict[str, Any]:
    metadata: dict[str, Any] = {"result_id": result.stored.result_id}
    names = ["dagster/row_count", *(f"{table.name} rows" for table in step.writes[1:])]
    for name, table in zip(names, step.writes, strict=False):
        metadata[name] = sum(file.rows for file in result.stored.tables.get(table.name, []))
    if result.skipped:
        return metadata | {"skipped": result.skipped}
    if result.published:
        metadata["path"] = dg.MetadataValue.path(result.published)
    return metadata | {name: value for name, value in result.metadata.items() if value is not None}


def duplicate_keys(home: Home, table: Table, files: Iterable[StoredFile]) -> str | None:
    """No key can be in two files of a table, so each is checked alone, in bounded memory."""
    for file in files if table.key else ():
        keys = home.read([file], table.key)
        if len(repeats := keys.filter(keys.is_duplicated())):
            return f"{len(repeats):,} rows of {table.name} share a key, such as {repeats.row(0)}"
    return None


def check_result(
    asset: str, name: str, fault: str | None, blocking: bool = True
) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        asset_key=asset_key(asset),
        check_name=name,
        passed=fault is None,
        description=fault,
        severity=dg.AssetCheckSeverity.ERROR if blocking else dg.AssetCheckSeverity.WARN,
    )
