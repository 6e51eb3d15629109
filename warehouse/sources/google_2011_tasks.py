"""Google's 2011 events with each task as a workload, which is what a scheduler places."""

from functools import partial

from slackwater.warehouse.readers import Reader
from slackwater.warehouse.sources.google_2011 import read, recognises

READER = Reader(
    "Google 2011 job, task and machine events, by task",
    recognises,
    partial(read, by_task=True),
    rank=1,
)
