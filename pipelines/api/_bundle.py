"""Finding the bundle that is to answer."""

from pathlib import Path

from slackwater.core.errors import InputError


def bundle_folder(bundle: Path | str | None, home: Path | str | None, trace: str | None) -> Path:
    """The one that is named, or else the home's own, brought up to date."""
    if bundle is not None:
        if trace is not None:
            raise InputError("give --bundle or --trace, not both")
        return Path(bundle).expanduser()
    from slackwater.pipelines.runner import Runner  # a bundle alone needs no training code
    from slackwater.pipelines.steps.export import STEP

    runner = Runner(home, trace)
    runner.result(STEP).required()
    return runner.home.bundle_path(runner.trace.name)
