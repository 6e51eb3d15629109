from pathlib import Path
from typing import Annotated

import slackwater
from slackwater.cli import options
from slackwater.cli.output import say


def command(
    out: Annotated[Path, options.text_option("The folder to write.", "DIR")],
    home: options.HomeOption = None,
    trace: options.TraceOption = None,
    threshold: Annotated[
        str | None, options.text_option("Confidence that makes an answer reliable. Default: 60%.")
    ] = None,
    events: Annotated[
        Path | None, options.text_option("The service's journal, if it is not beside DIR.", "FILE")
    ] = None,
    assignments: options.SetOption = None,
    dask: options.DaskOption = None,
) -> None:
    """Write the bundle of predictors that slackwater.Predictor loads.

    Example: slackwater export --out bundle
    """
    from slackwater.core.settings.arrivals import ArrivalSettings
    from slackwater.core.tables.scores import SCORES
    from slackwater.pipelines.runner import Runner
    from slackwater.pipelines.steps.arrival_scores import STEP
    from slackwater.reports.text.arrivals import backtest_lines, baseline_in_use

    settings = options.settings_from(assignments)
    slackwater.export(
        out, home=home, trace=trace, threshold=threshold, events=events, settings=settings
    )
    predictor = slackwater.Predictor.load(out)
    say(f"Wrote {out}, which holds {', '.join([*predictor.targets, *predictor.parts])}.")
    if predictor.targets:
        runner = Runner(home, trace, settings).configure(ArrivalSettings, threshold=threshold)
        if not (scored := runner.result(STEP)).skipped:
            say("\n".join(backtest_lines(scored.table(SCORES))))
    if predictor.rules:
        say(baseline_in_use(predictor.rules))
