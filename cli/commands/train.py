import textwrap
from typing import Annotated

import slackwater
from slackwater.cli import options
from slackwater.cli.output import emit, say


def command(
    iterations: Annotated[int | None, options.text_option("Updates in all. Default: 200.")] = None,
    seed: Annotated[int | None, options.text_option("Default: 0.")] = None,
    home: options.HomeOption = None,
    trace: options.TraceOption = None,
    out: options.OutOption = None,
) -> None:
    """Train the DeepPlace policy on the trace, and show its learning curve. Needs the extra rl.

    Stop it at any time: it goes on from its last checkpoint, also if asked for more iterations.

    Example: slackwater train --out curve.csv
    """
    trained = slackwater.train(home=home, trace=trace, iterations=iterations, seed=seed)
    if trained.resumed_at:
        say(f"Resumed at iteration {trained.resumed_at:,}.")
    emit(trained.curve, out, rows=None)
    say(f"\n{textwrap.fill(trained.setup, 100)}\n")
    emit(trained.backtest, None)
    say(f"\n{textwrap.fill(trained.verdict, 100)}")
