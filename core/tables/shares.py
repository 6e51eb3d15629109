"""Fair shares of the cluster, and what the fair orders did in a replay."""

from slackwater.core.schema import Column, Table
from slackwater.core.tables.inputs import TENANT

_POLICY = Column("policy", "text", "The definition of fairness")

SHARES = Table(
    "shares",
    "How many of its usual tasks each tenant gets if all ask for as many as they can.",
    ("policy", "tenant"),
    (
        TENANT,
        Column("tasks", "float", "Tasks that run at once; they are taken to be divisible"),
        Column("share", "float", "Tasks, over what the policy counts as a whole share", "share"),
        _POLICY,
        Column("note", "text", "Why the figure cannot be reached in whole tasks, if so"),
    ),
)

FAIR_ORDERS = Table(
    "fair_orders",
    "The same jobs replayed under each fair order, and compared one by one with TSF.",
    ("policy",),
    (
        _POLICY,
        Column("tsf_faster", "float", "Jobs that start sooner under TSF", "share"),
        Column("tsf_slower", "float", "Jobs that start later under TSF", "share"),
        Column("wait_s", "float", "Mean wait of a job", "s"),
        Column("tenant_wait_s", "float", "Mean over the tenants of each one's mean wait", "s"),
    ),
)

TENANT_SHARES = Table(
    "tenant_shares",
    "The task shares of the busiest tenants over a replay under each fair order.",
    ("policy", "tenant", "elapsed_s"),
    (
        _POLICY,
        TENANT,
        Column("elapsed_s", "float", "Time since the replay began", "s"),
        Column("share", "float", "Tasks running, over what it could run alone", "share"),
    ),
)
