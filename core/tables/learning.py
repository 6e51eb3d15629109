"""How the training of DeepPlace went."""

from slackwater.core.schema import Column, Table

LEARNING_CURVE = Table(
    "learning_curve",
    "Mean penalties of DeepPlace on a fixed set of training episodes, as it learns.",
    ("iteration",),
    (
        Column("iteration", "int", "Updates of the weights so far"),
        Column("penalty", "float", "The weighted sum of the four penalties"),
        Column("contention", "float", "Products of neighbours' shares of their host", "h"),
        Column("over_utilization", "float", "Demand above capacity, in hosts", "h"),
        Column("under_utilization", "float", "Unused part of the hosts in use", "h"),
        Column("waiting", "float", "Jobs in the queue", "h"),
    ),
)
