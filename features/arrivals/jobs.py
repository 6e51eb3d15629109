"""A workload as a row of numbers, the form in which compiled code takes it."""

import hashlib
import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.tables.inputs import WORKLOADS

TEXTS = ("tenant", "name", "stem", "category", "deployment")
AMOUNTS = ("nodes", "cpu_request", "memory_request", "gpu_request", "time_limit_s")
# Filled in at submission: what the tenant submitted last, what ended last, and the hour.
CONTEXT = ("previous", "finished", "hour")
# For the queue. The partition is `allowed`, or else `category`; the queue gives the ticket.
QUEUEING = ("partition", "qos", "eligible", "ticket")
# The model's chance of its run passing each mark from the one before, kept to judge the model by.
MARKS_S = (30.0, 120.0, 420.0, 900.0, 3600.0, 16_200.0, 86_400.0)
ANSWERED = tuple(f"said_{mark:.0f}" for mark in MARKS_S)
FIELDS = (*TEXTS, *AMOUNTS, *CONTEXT, "submitted", "started", "expected", *QUEUEING, *ANSWERED)
TENANT, NAME, STEM, CATEGORY, DEPLOYMENT, NODES, CPU, MEMORY, GPU, LIMIT = range(10)
PREVIOUS, FINISHED, HOUR_OF_DAY, SUBMITTED, STARTED, EXPECTED = range(10, 16)
PARTITION, QOS, ELIGIBLE, TICKET, SAID = range(16, 21)
ABSENT = -1.0

Moment = datetime | float
_COLUMNS = frozenset(WORKLOADS.schema)
_UNSET = (ABSENT,) * (len(FIELDS) - TICKET)
_DIGITS = re.compile("[0-9]+")


@lru_cache(maxsize=2**16, typed=True)
def code(text: object) -> float:
    """A text's 48-bit hash, which a float holds exactly."""
    if text is None or text == "":
        return ABSENT
    digest = hashlib.sha256(str(text).encode(errors="replace")).digest()
    return float(int.from_bytes(digest[:6], "big"))


@lru_cache(maxsize=2**16, typed=True)
def stem_code(name: object) -> float:
    """The hash of a name without its numbers, so that run_017 learns from run_016."""
    return ABSENT if name is None else code(_DIGITS.sub("#", str(name)))


def seconds(moment: Moment) -> float:
    """Epoch seconds. A datetime without a zone is UTC."""
    if isinstance(moment, datetime):
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if isinstance(moment, int | float | np.integer | np.floating) and math.isfinite(moment):
        return float(moment)
    raise InputError(f"{moment!r} is not a time; give a datetime or epoch seconds")


def encode(job: Mapping[str, Any]) -> np.ndarray:
    """One workload's `FIELDS`, from any columns of `workloads`."""
    if not _COLUMNS.issuperset(job):
        unknown = ", ".join(sorted(set(job) - _COLUMNS))
        raise InputError(f"workloads have no column {unknown}")
    get = job.get
    if get("submitted") is None:
        raise InputError("a workload needs `submitted`, a datetime or epoch seconds")
    name = get("owner") if get("name") is None else get("name")
    row = [code(get("tenant")), code(name), stem_code(name)]
    row += code(get("category")), code(get("deployment"))
    for column in AMOUNTS:
        amount = get(column)
        try:
            row.append(amount if amount is not None and 0 < amount < math.inf else ABSENT)
        except TypeError:
            raise InputError(f"{column} must be a number, not {amount!r}") from None
    now = seconds(job["submitted"])
    eligible = now if get("eligible") is None else max(seconds(job["eligible"]), now)
    row += ABSENT, ABSENT, ABSENT, now, math.nan, math.nan
    row += code(get("allowed") or get("category")), code(get("qos")), eligible, *_UNSET
    return np.array(row, np.float64)


def epoch_seconds(times: pl.Series) -> np.ndarray:
    """Epoch seconds, with NaN for nulls."""
    return times.dt.epoch("us").to_numpy() / 1e6


def encode_all(workloads: pl.DataFrame) -> np.ndarray:
    """What `encode` gives for each row of a `workloads` table."""
    jobs = np.full((len(workloads), len(FIELDS)), ABSENT)
    name = pl.coalesce("name", "owner")
    partition = pl.coalesce(pl.col("allowed").replace("", None), "category")
    texts = workloads.select(
        "tenant", "category", "deployment", "qos", name=name, stem=name, partition=partition
    )
    for texts_column in texts:
        distinct = texts_column.drop_nulls().unique()
        hashed = stem_code if texts_column.name == "stem" else code
        codes = pl.Series([hashed(text) for text in distinct], dtype=pl.Float64)
        coded = texts_column.replace_strict(distinct, codes, default=ABSENT)
        jobs[:, FIELDS.index(texts_column.name)] = coded.to_numpy()
    for column in AMOUNTS:
        amounts = workloads[column].cast(pl.Float64).to_numpy()
        usable = (amounts > 0) & (amounts < np.inf)
        jobs[:, FIELDS.index(column)] = np.where(usable, amounts, ABSENT)
    jobs[:, SUBMITTED] = epoch_seconds(workloads["submitted"])
    jobs[:, ELIGIBLE] = np.fmax(epoch_seconds(workloads["eligible"]), jobs[:, SUBMITTED])
    jobs[:, [STARTED, EXPECTED]] = np.nan
    return jobs
