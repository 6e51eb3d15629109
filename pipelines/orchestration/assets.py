"""An asset for each input table, and one for each step."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg

from slackwater.core.errors import SlackwaterError
from slackwater.core.fingerprint import fingerprint
from slackwater.core.tables.inputs import REJECTED, SOURCES, TRACES, USER_TABLES
from slackwater.pipelines.api.ingest import ingest
from slackwater.pipelines.events import take_in_events
from slackwater.pipelines.orchestration.metadata import (
    asset_key,
    check_result,
    duplicate_keys,
    result_metadata,
    schema_metadata,
)
from slackwater.pipelines.orchestration.report_link import link_to_reports
from slackwater.pipelines.orchestration.resource import RESOURCE_KEY, TRACE_PARTITIONS, Workspace
from slackwater.pipelines.step import Check, Result, Step
from slackwater.warehouse.trace import Trace

INPUTS = (*USER_TABLES, REJECTED, SOURCES, TRACES)
UNIQUE = "no_duplicate_keys"
ACCOUNTED = "rows_accounted_for"


def _check_spec(
    asset: str, name: str, description: str, blocking: bool = True
) -> dg.AssetCheckSpec:
    return dg.AssetCheckSpec(
        name, asset=asset_key(asset), description=description, blocking=blocking
    )


@contextmanager
def _plain_failures() -> Iterator[None]:
    """Show what the user can put right as its message, not as a trace of our code."""
    try:
        yield
    except SlackwaterError as error:
        raise dg.Failure(str(error), allow_retries=False) from error


def _trace_of(context: dg.AssetExecutionContext) -> str:
    if not context.has_partition_key:
        raise dg.Failure("choose a partition in the launchpad, or add one; it names the trace")
    return context.partition_key


def unaccounted_rows(trace: Trace) -> str | None:
    kept = trace.home.read(trace.files(REJECTED), ["source_id"])
    counts = dict(kept["source_id"].value_counts().iter_rows()) if len(kept) else {}
    for source in trace.table(SOURCES).iter_rows(named=True):
        read, used, rejected = (
            source["rows_read"],
            source["rows_used"],
            counts.get(source["source_id"], 0),
        )
        if read != used + rejected:
            return f"{source['source']}: {read:,} rows read, {used:,} used, {rejected:,} rejected"
    return None


@dg.multi_asset(
    name="slackwater_ingest",
    specs=[
        dg.AssetSpec(
            asset_key(table.name),
            description=table.description,
            group_name="warehouse",
            kinds={"parquet", "duckdb"},
            metadata=schema_metadata([table]),
            partitions_def=TRACE_PARTITIONS,
        )
        for table in INPUTS
    ],
    check_specs=[
        _check_spec(SOURCES.name, ACCOUNTED, "Rows read = rows used + rows rejected."),
        *(
            _check_spec(t.name, UNIQUE, f"No two rows share {', '.join(t.key)}.")
            for t in INPUTS
            if t.key
        ),
    ],
    config_schema={
        "source": dg.Field(
            str, default_value="", description="What to add to the trace; empty adds nothing"
        ),
        "replace": dg.Field(bool, default_value=False, description="Start the trace again"),
    },
    required_resource_keys={RESOURCE_KEY},
)
def input_tables(context: dg.AssetExecutionContext) -> Iterator[Any]:
    """Reads a source into the partition's trace."""
    space: Workspace = getattr(context.resources, RESOURCE_KEY)
    name, config = _trace_of(context), context.op_execution_context.op_config
    with _plain_failures():
        if config["source"]:
            ingest(
                config["source"],
                home=space.home.path,
                trace=name,
                replace=config["replace"],
                settings=space.settings,
            )
            take_in_events(space.home, name)
        elif name not in space.home.manifest().traces:
            raise dg.Failure(f"{name} has no data yet; give a source in the launchpad")
        trace = Trace.open(space.home, name)
        for table in INPUTS:
            yield dg.MaterializeResult(
                asset_key=asset_key(table.name),
                metadata={"dagster/row_count": trace.rows(table)},
                data_version=dg.DataVersion(fingerprint([f.path for f in trace.files(table)])),
            )
        for table in (table for table in INPUTS if table.key):
            yield check_result(
                table.name, UNIQUE, duplicate_keys(space.home, table, trace.files(table))
            )
        yield check_result(SOURCES.name, ACCOUNTED, unaccounted_rows(trace))


def _checks(step: Step) -> tuple[Check, ...]:
    def repeats(result: Result) -> str | None:
        stored, home = result.stored.tables, result.trace.home
        faults = (duplicate_keys(home, table, stored.get(table.name, [])) for table in step.writes)
        return next(filter(None, faults), None)

    unique = Check(UNIQUE, "No two rows of a table share its key.", repeats, blocking=True)
    return (unique, *step.checks) if any(table.key for table in step.writes) else step.checks


def step_asset(step: Step) -> dg.AssetsDefinition:
    checks = _checks(step)
    # Dagster would warn before every run that a step left for later has not been materialized.
    steps = (
        *step.deps,
        *step.conditional_deps,
        *(used for used in step.optional_deps if not used.on_demand),
    )
    earlier = [table.name for table in step.reads] + [other.name for other in steps]

    @dg.asset(
        key=asset_key(step.name),
        description=step.description + link_to_reports() * (step.group == "reports"),
        group_name=step.group,
        deps=[asset_key(name) for name in dict.fromkeys(earlier)],
        partitions_def=TRACE_PARTITIONS,
        code_version=step.code_version,
        metadata=schema_metadata(step.writes),
        check_specs=[_check_spec(step.name, c.name, c.description, c.blocking) for c in checks],
        required_resource_keys={RESOURCE_KEY},
    )
    def asset(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        space: Workspace = getattr(context.resources, RESOURCE_KEY)
        with _plain_failures():
            runner = space.runner(_trace_of(context))
            work = "reused" if runner.is_fresh(step) else "computed"
            result = runner.result(step)
            faults = [None if result.skipped else check.fault(result) for check in checks]
        if result.skipped:
            # It still materializes, empty: Dagster would otherwise skip the report as well.
            context.log.info(f"Skipped: {result.skipped}")
        return dg.MaterializeResult(
            metadata={"work": work} | result_metadata(step, result),
            data_version=dg.DataVersion(result.stored.result_id),
            check_results=[
                check_result(step.name, check.name, fault, check.blocking)
                for check, fault in zip(checks, faults, strict=True)
            ],
        )

    return asset
