"""Training that can be stopped and taken up again. Needs the extra `rl`."""

import hashlib
import math
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from slackwater.bundle.format import pack_arrays, unpack
from slackwater.core.files import replacing
from slackwater.core.fingerprint import fingerprint
from slackwater.core.fleet import Fleet
from slackwater.core.progress import track
from slackwater.core.settings.train import TrainSettings
from slackwater.placement.learning.environment import PlacementEnv
from slackwater.placement.learning.episodes import Episodes
from slackwater.placement.learning.penalties import Penalties
from slackwater.placement.learning.training import CHECK_EVERY, Progress, train

VERSION = 1  # raise it whenever the same inputs would train other weights


def train_resumably(fleet: Fleet, settings: TrainSettings, path: Path) -> tuple[Progress, int]:
    """The trained network, and the iteration at which it took up the checkpoint in `path`.

    A checkpoint counts only if it came from the same readings and settings, and is not past
    the wanted iterations.
    """
    weighting = settings.model_dump(exclude={"iterations", "seed"})
    env = PlacementEnv(Episodes(fleet), penalties=Penalties(**weighting))
    readings = hashlib.sha256(np.ascontiguousarray(fleet["cpu"]).data).hexdigest()
    requests = fleet.request("cpu").tolist()
    key = fingerprint(VERSION, readings, requests, fleet.step_s, weighting, settings.seed)
    progress = _saved(path, key)
    if progress is None or progress.iteration > settings.iterations:
        progress = Progress.start(settings.seed)
    resumed_at = progress.iteration
    stages = train(env, progress, settings.iterations, settings.seed)
    count = math.ceil(settings.iterations / CHECK_EVERY) - resumed_at // CHECK_EVERY
    path.parent.mkdir(parents=True, exist_ok=True)
    for progress in track(stages, "Training DeepPlace", count):
        with replacing(path) as draft:
            draft.write_bytes(pack_arrays(progress.arrays() | {"key": np.array(key)}))
    return progress, resumed_at


def _saved(path: Path, key: str) -> Progress | None:
    try:
        arrays = unpack(path.name, path.read_bytes())
        return Progress.restore(arrays) if arrays["key"] == key else None
    except (FileNotFoundError, BadZipFile, EOFError, KeyError, ValueError):
        return None  # nothing is lost by starting again
