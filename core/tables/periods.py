"""What repeats in each workload, what kind of workload it is, and what it moves with."""

from slackwater.core.schema import Column, Table
from slackwater.core.tables.inputs import AMOUNT, RESOURCE, WORKLOAD

PERIODS = Table(
    "periods",
    "A row for each period found in a workload's use of a resource.",
    ("workload", "resource", "period_s"),
    (
        WORKLOAD,
        RESOURCE,
        Column("period_s", "float", "Length of one cycle", "seconds"),
        Column("strength", "float", "Variance about the trend that it explains", "share"),
        Column("phase", "float", "Where it peaks, in cycles that start at the Unix epoch", "share"),
        Column("autocorrelation", "float", "At a lag of one period, other periods removed"),
        Column("skill", "float", "Variance of a held-out cycle that the others explain", "share"),
        Column("cycles", "float", "Cycles between the workload's first and last readings"),
    ),
)

SHAPES = Table(
    "shapes",
    "The periodic function that did best on each workload's held-out cycles.",
    ("workload", "resource"),
    (
        WORKLOAD,
        RESOURCE,
        Column("shape", "text", "pulse, harmonics or seasonal; flat if it is not periodic"),
        Column("strength", "float", "Variance that all of its periods explain", "share"),
        Column("error", "float", "Absolute error on held-out cycles, over their use", "share"),
        Column("flat_error", "float", "The same for its recent mean", "share"),
        Column("total_use", "float", "Its use summed over time", "core-seconds or byte-seconds"),
        Column("step_s", "int", "Step of the readings that were fitted", "seconds"),
        Column("level", "float", "The constant to which the waves are added", AMOUNT),
        Column("periods_s", "floats", "Each wave's period", "seconds"),
        Column("parameter_counts", "floats", "How many of the parameters each wave takes"),
        Column("parameters", "floats", "The waves' parameters, end to end"),
        Column("residuals", "floats", "Quantiles of the readings less the shape", AMOUNT),
    ),
)

LABELS = Table(
    "labels",
    "What kind of workload each is, judged by its CPU, or by its memory if it has no CPU.",
    ("workload",),
    (
        WORKLOAD,
        RESOURCE,
        Column("label", "text", "idle, steady, periodic, bursty or trending; or too new"),
        Column("reason", "text", "Why it has that label"),
        Column("workload_class", "text", "interactive or delay-insensitive; null under 3 days"),
    ),
)

GROUPS = Table(
    "groups",
    "The workloads that rise and fall together. The others have no row.",
    ("workload",),
    (
        WORKLOAD,
        RESOURCE,
        Column("group_id", "int", "Its group; 1 carries most load"),
        Column("correlation", "float", "Mean correlation of its hourly use with its group's"),
        Column("load_share", "float", "Its part of the fleet's load", "share"),
    ),
)
