"""Predictions for new workloads."""

from slackwater.core.schema import Column, Table
from slackwater.core.tables.inputs import TENANT, WORKLOAD

_QUANTITY = "s, share of the request, VMs or cores"

ARRIVAL_PREDICTIONS = Table(
    "arrival_predictions",
    "The backtest: what a model trained on earlier workloads said of later ones, at submission.",
    ("workload", "target"),
    (
        WORKLOAD,
        TENANT,
        Column("target", "text", "What was predicted, such as lifetime or cpu_p95"),
        Column("bucket", "int", "The predicted bucket, counted from 0"),
        Column("confidence", "float", "Predicted chance that the bucket is right"),
        Column("reliable", "bool", "The confidence reaches the threshold"),
        Column("q50", "float", "Predicted median", _QUANTITY),
        Column("q90", "float", "Predicted 90th percentile", _QUANTITY),
        Column("actual", "float", "What happened; empty for a workload still running", _QUANTITY),
        Column("actual_bucket", "int", "The bucket of what happened"),
        Column("majority_bucket", "int", "The commonest bucket in the training period"),
        Column("last_similar_bucket", "int", "Bucket of the last similar workload to end"),
        Column("user_estimate_bucket", "int", "Bucket of the time limit, if there is one"),
        Column("paper_bucket", "int", "Answer of a model on Resource Central's features alone"),
        Column("paper_confidence", "float", "That model's confidence"),
    ),
)
