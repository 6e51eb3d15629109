"""The rows of workloads, hosts and measurements as their files gave them, with their origins."""

from dataclasses import replace

import polars as pl

from slackwater.core.schema import Column, Table
from slackwater.core.tables.inputs import HOSTS, MEASUREMENTS, WORKLOADS
from slackwater.warehouse.ingest.conflicts import require_agreement
from slackwater.warehouse.ingest.layers import UNKNOWN_ORIGIN, Changes, Layers, first_of_each
from slackwater.warehouse.ingest.ledger import LEDGER, Origins
from slackwater.warehouse.trace import Trace

_ORIGIN = Column("origin", "int", "The file that gave it; see the ledger")
_CELL = ["workload", "axis", "setting"]
STATED = {
    table.name: replace(table, name=f"stated_{table.name}", columns=(*table.columns, _ORIGIN))
    for table in (WORKLOADS, HOSTS, MEASUREMENTS)
}
PLAIN_ORIGINS = Table(
    "plain_origins",
    "For each row of `workloads`, its origin if it is as it was stated, and so kept only there.",
    (),
    (_ORIGIN,),
)


def stated_rows(
    old: Trace, table: Table, new: list[pl.DataFrame], origins: Origins
) -> tuple[pl.DataFrame, Changes]:
    """The trace's rows that are not withdrawn, and then the new ones."""
    stated = STATED[table.name]
    if not old.files(LEDGER):  # format 1 kept only the merged rows
        rows = stated.conform(old.table(table).with_columns(origin=UNKNOWN_ORIGIN))
        rows = rows.remove(pl.col("derived")) if table is WORKLOADS else rows
    elif table is WORKLOADS and old.files(PLAIN_ORIGINS):
        plain = old.table(WORKLOADS).hstack(old.table(PLAIN_ORIGINS)).drop_nulls("origin")
        plain = plain.drop("censored_end", "first_reading", "last_reading", "derived")
        rows = pl.concat([stated.conform(plain), old.table(stated)])
        rows = rows.sort("origin", maintain_order=True)
    else:
        rows = old.table(stated)
    values = [column.name for column in table.columns if column.name not in (*table.key, *_CELL)]
    rows, misread = origins.withdraw(rows, values)
    return pl.concat([rows, *new]), Changes(replaced=misread)


def merge_hosts(
    stated: pl.DataFrame, origins: Origins
) -> tuple[pl.DataFrame, pl.DataFrame, Changes]:
    """A row for each host, and the stated rows that are still needed."""
    if stated.is_empty():
        return HOSTS.empty(), stated, Changes()
    rows, names = stated.sort("host", maintain_order=True), HOSTS.schema.names()[1:]
    layers = Layers(rows, first_of_each(rows, ["host"]))
    require_agreement(layers, names, origins, len(rows))
    changes = layers.changes(names, origins.is_new(rows))
    return layers.top().drop("origin"), rows.filter(layers.worth_keeping(names)), changes


def merge_measurements(stated: pl.DataFrame, origins: Origins) -> tuple[pl.DataFrame, Changes]:
    """A source's repeats of a cell are all kept, and replace those of earlier sources."""
    if stated.is_empty():
        return stated, Changes()
    is_new = origins.is_new(stated)
    old, new = stated.filter(~is_new), stated.filter(is_new)
    kept = old.join(new, on=_CELL, how="anti", maintain_order="left")
    repeats = len(old.join(new, on=[*_CELL, "value"], how="semi"))
    return pl.concat([kept, new]), Changes(repeats, len(old) - len(kept) - repeats)
