"""What each workload uses."""

from slackwater.core.schema import Column, Table
from slackwater.core.tables.inputs import AMOUNT, RESOURCE, WORKLOAD

PROFILES = Table(
    "profiles",
    "How much of a resource each workload uses, and how steadily.",
    ("workload", "resource"),
    (
        WORKLOAD,
        RESOURCE,
        Column("readings", "int", "Steps that have a reading"),
        Column("coverage", "float", "Steps with a reading, from its first to its last", "share"),
        Column("alive", "bool", "It is running at the end of the trace, with a reading or not"),
        Column("state", "text", "running, sampled slowly, lost, between runs, scaled in or ended"),
        Column("cadence_s", "int", "Time between its readings", "s"),
        Column("too_new", "bool", "It has under three days of history"),
        Column("mean", "float", "Mean use", AMOUNT),
        Column("p50", "float", "Median of the steps' means", AMOUNT),
        Column("p95", "float", "95th percentile of the steps' means", AMOUNT),
        Column("p99", "float", "99th percentile of the steps' means", AMOUNT),
        Column("peak", "float", "Highest reading", AMOUNT),
        Column("peak_to_mean", "float", "Peak divided by mean"),
        Column("burstiness", "float", "(deviation - mean) / (deviation + mean); -1 is constant"),
        Column(
            "idle_share", "float", "Steps below 2% of its request, or else of its peak", "share"
        ),
        Column("trend_per_day", "float", "Median slope between its daily means", AMOUNT),
        Column("request", "float", "Its last request", AMOUNT),
        Column(
            "slack", "float", "Part of the request above p95; negative if it uses more", "share"
        ),
        Column("cpu_memory_correlation", "float", "Pearson correlation of its CPU and memory"),
    ),
)

FLEET_LOAD = Table(
    "fleet_load",
    "The whole fleet's use and reservations, hour by hour.",
    ("time", "resource"),
    (
        Column("time", "time", "Start of the hour"),
        RESOURCE,
        Column("mean", "float", "Mean of the total use", AMOUNT),
        Column("peak", "float", "Highest total of one step's means", AMOUNT),
        Column("requested", "float", "Mean total request of the workloads that ran", AMOUNT),
        Column("workloads", "float", "Mean number of workloads that ran"),
    ),
)

ROLLUPS = Table(
    "rollups",
    "The fleet's and each tenant's total in each hour that it had one, for up to four years.",
    ("tenant", "resource", "time"),
    (
        Column("tenant", "text", "The tenant; empty for the whole fleet"),
        RESOURCE,
        Column("time", "time", "Start of the hour, or of the step if that is longer"),
        Column("mean", "float", "Mean of the total use", AMOUNT),
        Column("peak", "float", "Highest total of one step's means", AMOUNT),
        Column("requested", "float", "Mean total request of the workloads that ran", AMOUNT),
        Column("requested_peak", "float", "Highest total request of one step", AMOUNT),
    ),
)
