"""Rightsizing's table."""

from slackwater.core.schema import Column, Table
from slackwater.core.tables.inputs import OWNER, RESOURCE, WORKLOAD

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
    ),
)
