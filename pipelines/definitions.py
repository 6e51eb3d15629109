"""Slackwater's Dagster definitions. Merge `defs` into your own with `Definitions.merge`."""

import dagster as dg

from slackwater.pipelines.orchestration.assets import input_tables, step_asset
from slackwater.pipelines.orchestration.automation import drop_folder_sensor, refresh_schedule
from slackwater.pipelines.orchestration.drift import watched
from slackwater.pipelines.orchestration.metadata import asset_key
from slackwater.pipelines.orchestration.partitions import new_traces
from slackwater.pipelines.orchestration.report_link import link_to_reports
from slackwater.pipelines.orchestration.resource import RESOURCE_KEY, workspace
from slackwater.pipelines.step import STEPS

_steps = [watched(step) for step in STEPS.all().values()]
everything = dg.define_asset_job(
    "slackwater_run",
    description="Ingest a source into one trace, and compute all that applies to it."
    + link_to_reports(),
    selection=[*input_tables.keys, *(asset_key(s.name) for s in _steps if not s.on_demand)],
    executor_def=dg.in_process_executor,
)
defs = dg.Definitions(
    assets=[input_tables, *map(step_asset, _steps)],
    jobs=[everything],
    schedules=[refresh_schedule(everything)],
    sensors=[new_traces, drop_folder_sensor(everything)],
    resources={RESOURCE_KEY: workspace},
    executor=dg.in_process_executor,
)
