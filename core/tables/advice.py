"""Rightsizing's table."""

from slackwater.core.schema import Column, Table
from slackwater.core.tables.inputs import OWNER, READINGS, RESOURCE, WORKLOAD

ADVICE = Table(
    "advice",
    "The request and limit to set, in cores or bytes. Replicas of one owner get the same advice.",
    ("workload", "resource"),
    (
        WORKLOAD,
        RESOURCE,
        Column("current", "float", "Today's request; empty if there is none"),
        Column("request", "float", "The request to set; today's if it is left alone"),
        Column("limit", "float", "The limit to set; empty for none"),
        Column("saving", "float", "Today's request less the advised one"),
        Column("reason", "text", "Why, in one line"),
        Column("action", "text", "lower, raise, set (there is no request today) or keep"),
        Column("warning", "text", "What stands in the way, such as the largest host"),
        Column("current_limit", "float", "Today's limit; empty if there is none"),
        Column("peak", "float", "Highest use of any replica in the history that was used"),
        OWNER,
        Column("alive", "bool", "False between runs or when scaled in, as it reserves nothing"),
        Column("unsafe", "text", "What is unsafe about today's request; empty if nothing is"),
        READINGS.column("container_type"),
    ),
)

IDLE_GPUS = Table(
    "idle_gpus",
    "Running workloads that have held GPUs for a day or more without using them.",
    ("workload",),
    (
        WORKLOAD,
        OWNER,
        Column("gpus", "float", "GPUs that it holds", "GPUs"),
        Column("idle_s", "int", "Time since it last used 5% of them", "s"),
        Column("peak", "float", "Its highest use in the last two weeks", "GPUs"),
    ),
)
