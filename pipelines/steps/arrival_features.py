import io
from collections.abc import Iterator

import numpy as np
import polars as pl

from slackwater.bundle.format import pack_arrays, unpack
from slackwater.bundle.predictor import HISTORY_FILE
from slackwater.core.errors import NotApplicable
from slackwater.core.progress import track
from slackwater.core.silence import Silence
from slackwater.core.tables.inputs import READINGS, WORKLOADS
from slackwater.features.arrivals.examples import Examples
from slackwater.features.arrivals.targets import TARGETS
from slackwater.features.arrivals.training_set import NO_LABELS, TrainingSetBuilder
from slackwater.features.arrivals.usage import usage_labels, with_ends, with_labels
from slackwater.pipelines.step import Context, Output, Result, Step


def compute(context: Context) -> Output:
    workloads = context.table(WORKLOADS)
    if context.info.readings:
        workloads = with_ends(workloads, Silence.of(context.fleet(())))
    if context.info.has_cpu:
        workloads = with_labels(workloads, pl.concat(context.by_shard(usage_labels)))
    builder, files, metadata = TrainingSetBuilder(workloads), {}, {}
    for examples in track(builder, "Replaying arrivals"):
        packed = io.BytesIO()
        np.savez(packed, allow_pickle=False, **examples.arrays())
        files[f"{examples.target.name}.npz"] = packed.getvalue()
        metadata[f"{examples.target.name} examples"] = len(examples)
    if not files:
        raise NotApplicable(NO_LABELS)
    files[HISTORY_FILE] = pack_arrays(builder.tracker().arrays())
    return Output(metadata=metadata, files=files)


def stored_examples(result: Result) -> Iterator[Examples]:
    """Each target's examples, one at a time."""
    for target in TARGETS.values():
        if (name := f"{target.name}.npz") in result.file_names:
            yield Examples.restore(target, unpack(name, result.file(name)))


STEP = Step(
    "arrival_features",
    "What was known about each workload when it was submitted, and every tenant's history.",
    "features",
    compute,
    reads=(WORKLOADS, READINGS),
)
