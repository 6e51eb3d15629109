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

    It follows the trace's settings and the options given here. For the report of a plan or a
    replay with other options, add --report to that command.

    Example: slackwater report --host cpu=32,memory=256Gi --risk 2%
    """
    from slackwater.pipelines.api.report import asked_otherwise, write_report
    from slackwater.pipelines.runner import Runner

    settings = options.settings_from(assignments, plan={"host": host, "risk": risk})
    runner = Runner(home, trace, settings)
    for name in asked_otherwise(runner):
        if not settings.get(name):
            say(
                f"The last {name} had other options than this report, which follows the trace's "
                f"settings. To report on it, run `slackwater {name} ... --report`."
            )
    say(f"Report: {write_report(runner)}")
