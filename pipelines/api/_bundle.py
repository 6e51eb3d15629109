"""Finding the bundle that is to answer."""

from pathlib import Path

from slackwater.core.errors import InputError


def bundle_folder(
    bundle: Path | str | None, home: Path | str | None, trace: str | None, events: Path | None
) -> Path:
    """The one that is named, or else the home's own, brought up to date."""
    if bundle is not None:
        if trace is not None:
            raise InputError("give --bundle or --trace, not both")
        return Path(bundle).expanduser()
    from slackwater.pipelines.events import take_in_events  # a bundle alone needs none of these
    from slackwater.pipelines.runner import Runner
    from slackwater.pipelines.steps.export import STEP

    runner = Runner(home, trace)
    if not runner.is_fresh(STEP):
        runner.trace = take_in_events(runner.home, runner.trace.name, *filter(None, [events]))
    runner.result(STEP).required()
    return runner.home.bundle_path(runner.trace.name)
