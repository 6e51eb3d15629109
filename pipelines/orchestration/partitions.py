"""Keeping Dagster's partitions in step with the traces that the command line adds."""

import dagster as dg

from slackwater.pipelines.orchestration.resource import RESOURCE_KEY, TRACE_PARTITIONS


@dg.sensor(
    description="Adds a partition for each trace in the home.",
    default_status=dg.DefaultSensorStatus.RUNNING,
    required_resource_keys={RESOURCE_KEY},
)
def new_traces(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    traces = getattr(context.resources, RESOURCE_KEY).home.manifest().traces
    known = TRACE_PARTITIONS.get_partition_keys(dynamic_partitions_store=context.instance)
    if new := [name for name in traces if name not in known]:
        return dg.SensorResult(
            dynamic_partitions_requests=[TRACE_PARTITIONS.build_add_request(new)]
        )
    return dg.SensorResult(skip_reason="Every trace has a partition.")
