import slackwater
from slackwater.cli import options
from slackwater.cli.output import say


def command(
    home: options.HomeOption = None,
    trace: options.TraceOption = None,
    host: options.HostOption = None,
    risk: options.RiskOption = None,
    assignments: options.SetOption = None,
    dask: options.DaskOption = None,
) -> None:
    """Write the HTML report, computing whatever is stale.

    Example: slackwater report --host cpu=32,memory=256Gi --set forecast.horizon=48h
    """
    settings = options.settings_from(assignments, plan={"host": host, "risk": risk})
    say(f"Report: {slackwater.report(home=home, trace=trace, settings=settings)}")
