"""Completed performance matrices, and what follows from them."""

from slackwater.core.schema import Column, Table
from slackwater.core.tables.inputs import MEASUREMENTS, WORKLOAD

_AXIS, _SETTING, _UNIT = map(MEASUREMENTS.column, ("axis", "setting", "unit"))
_CANNOT_RUN = Column("cannot_run", "float", "Probability that it cannot run there", "share")
_FALLBACK = Column("fallback", "bool", "It rests on no measurement of this workload")
_CALIBRATED = Column("calibrated", "bool", "There were enough workloads to test the interval")

COMPLETIONS = Table(
    "completions",
    "Every workload in every setting of every axis, measured or inferred.",
    ("workload", "axis", "setting"),
    (
        WORKLOAD,
        _AXIS,
        _SETTING,
        Column("value", "float", "Median or estimate; inf, or a rate of 0, if it cannot run"),
        Column("low", "float", "Lower end of the 90% interval, or the lowest repeat"),
        Column("high", "float", "Upper end of the 90% interval, or the highest repeat"),
        Column("measured", "bool", "The cell was measured, not inferred"),
        _CANNOT_RUN,
        _FALLBACK,
        Column("model", "text", "The model that weighed most in inferring it"),
        _CALIBRATED,
        _UNIT,
        Column("bound", "float", "What it runs and stays within, at 90% confidence"),
        Column("alone", "float", "For interference in rates, its rate without a co-runner"),
    ),
)

COMPLETION_BACKTEST = Table(
    "completion_backtest",
    "Each completion model's error on measurements that were hidden from it.",
    ("axis", "held_out", "probes", "advised", "model"),
    (
        _AXIS,
        Column("held_out", "text", "What was hidden: workloads, families or cells"),
        Column("probes", "int", "Measurements revealed of each hidden workload"),
        Column("advised", "bool", "The probes were advised, not random"),
        Column("model", "text", "The completion model; in use is each fold's blend by the others"),
        Column("chosen", "bool", "It weighs most in the blend for this count of probes"),
        Column("weight", "float", "Its part of that blend", "share"),
        Column("error", "float", "Mean of |estimate / measurement - 1|", "share"),
        Column("coverage", "float", "Measurements inside their 90% interval", "share"),
        Column("width", "float", "Median of high / low"),
        Column("cells", "int", "Predictions behind the figures"),
    ),
)

PROBES = Table(
    "probes",
    "What to measure first for a new workload.",
    ("axis", "setting"),
    (
        _AXIS,
        _SETTING,
        Column("rank", "int", "Place within the axis, from 1"),
        Column("gain", "float", "Uncertainty that it removes, after those before it", "share"),
        Column("cost", "float", "What the measurement was taken to cost"),
        _CANNOT_RUN,
    ),
)

ALLOCATIONS = Table(
    "allocations",
    "The cheapest configuration that meets each measured workload's target, or the nearest.",
    ("workload", "setting"),
    (
        WORKLOAD,
        Column("setting", "text", "The configuration, as machine*nodes"),
        Column("machine", "text", "Platform and size"),
        Column("nodes", "int", "Number of such machines"),
        Column("meets", "bool", "It meets the target at the confidence asked"),
        Column("target", "float", "The highest value allowed, or the lowest rate"),
        Column("value", "float", "The expected value"),
        Column("bound", "float", "The value that it stays within, at the confidence asked"),
        Column("chance", "float", "Probability of meeting the target", "share"),
        Column("cost", "float", "Price x nodes x value, or price x nodes for a service or a rate"),
        _UNIT,
        _FALLBACK,
        _CALIBRATED,
        Column("target_given", "bool", "The target is the user's, not the workload's own median"),
        _CANNOT_RUN,
    ),
)
