"""The table that says how every result was made."""

from slackwater.core.schema import Column, Table

RESULTS = Table(
    "results",
    "One row for each stored result. Join on result_id to see the settings behind a row.",
    ("step",),
    (
        Column("step", "text", "The step, which is also a Dagster asset"),
        Column("created", "time", "When it was computed"),
        Column("elapsed_s", "float", "How long that took", "s"),
        Column("settings", "text", "The settings that it used, as JSON"),
        Column("skipped", "text", "Why the step does not apply to the trace, if so"),
    ),
)
