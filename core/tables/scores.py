"""The one table that holds every backtest's summary figures."""

from slackwater.core.schema import Column, Table

SCORES = Table(
    "scores",
    "Backtest figures of every model and policy, beside the rules that people use today.",
    ("task", "target", "model", "slice", "metric"),
    (
        Column("task", "text", "What was scored, such as forecast or plan"),
        Column("target", "text", "The resource, quantity or axis predicted"),
        Column("model", "text", "The model, policy or rule"),
        Column("slice", "text", "all, or the part of the data that the figure covers"),
        Column("metric", "text", "Name of the figure"),
        Column("value", "float", "The figure"),
        Column("count", "int", "Cases behind the figure"),
    ),
)
