import io
import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from slackwater.bundle.format import MANIFEST, clear_swaps, manifest_of, write_bundle
from slackwater.bundle.predictor import HISTORY_FILE, MODELS_FILE, Predictor
from slackwater.core.errors import NotApplicable
from slackwater.core.tables.advice import ADVICE
from slackwater.core.tables.forecasts import TOTAL_FORECASTS
from slackwater.core.tables.inputs import WORKLOADS
from slackwater.pipelines.step import Context, Output, Result, Step, steps_except
from slackwater.pipelines.steps import advice, arrival_features, arrival_models, total_forecasts

_EXPORTED = tuple(step for step in steps_except("report", "export") if step.exported)
# Tables that go into the bundle as they are, for the service to show.
_TABLES = {advice.STEP: ADVICE, total_forecasts.STEP: TOTAL_FORECASTS}


def compute(context: Context) -> Output:
    results = [context.result(step) for step in _EXPORTED]
    parts = {name: result.file(name) for result in results for name in result.file_names}
    for step, table in _TABLES.items():
        if not (result := context.result(step)).skipped:
            result.table(table).write_parquet(packed := io.BytesIO())
            parts[f"{table.name}.parquet"] = packed.getvalue()
    models = context.result(arrival_models.STEP)
    if not models.skipped:
        parts[MODELS_FILE] = models.file(MODELS_FILE)
        parts[HISTORY_FILE] = context.result(arrival_features.STEP).file(HISTORY_FILE)
    if not parts:
        raise NotApplicable(f"there is nothing to export: {models.skipped}")
    # Loading checks each model against what the training libraries answered.
    predictor = Predictor.from_parts(parts, {}, "the new bundle")
    about = json.loads(
        json.dumps({"trace": context.trace.name, **asdict(context.info)}, default=str)
    )
    metadata = {
        "holds": ", ".join([*predictor.targets, *predictor.parts]),
        "bytes": sum(map(len, parts.values())),
    }
    return Output(metadata=metadata, files=parts | {MANIFEST: manifest_of(parts, about)})


def write(result: Result, folder: Path, *, ours: bool = False) -> Path:
    files = {name: result.file(name) for name in result.required().file_names}
    write_bundle(folder, files, ours=ours)
    return folder


def publish(result: Result) -> Path:
    folder = result.trace.home.bundle_path(result.trace.name)
    if not _holds(folder, result):
        return write(result, folder, ours=True)
    with suppress(OSError):  # the home may be read-only
        clear_swaps(folder)
    return folder


def _holds(folder: Path, result: Result) -> bool:
    files = {folder / name: name for name in result.file_names}
    return all(path.exists() and path.read_bytes() == result.file(n) for path, n in files.items())


STEP = Step(
    "export",
    "The bundle: every predictor that the trace has, checksummed, for the client to load.",
    "predictors",
    compute,
    reads=(WORKLOADS,),
    optional_deps=(arrival_features.STEP, arrival_models.STEP, *_EXPORTED, *_TABLES),
    publish=publish,
)
