from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

import slackwater
from slackwater.cli import checks, options
from slackwater.cli.options import text_option
from slackwater.cli.output import emit, say
from slackwater.core.errors import NotApplicable
from slackwater.core.units import format_share

if TYPE_CHECKING:
    import polars as pl

PRINTED_WORKLOADS = 10


def command(
    host: Annotated[
        list[str] | None,
        text_option(
            "A host type, such as cpu=64,memory=512Gi,workloads=110; repeat it for several, with "
            "price=, labels=, gpu=, count=, pool= or name=. Default: the hosts table.",
            "TYPE",
        ),
    ] = None,
    horizon: Annotated[str | None, text_option("How long it must hold. Default: 7d.")] = None,
    risk: Annotated[str | None, text_option("The overload to allow. Default: 1%.")] = None,
    hosts: Annotated[int | None, text_option("Instead, the least overload on this many.")] = None,
    policy: Annotated[
        str | None,
        text_option(
            "Any placement of `evaluate`, such as request, percentile, period-aware or your own. "
            "Default: joint, unless a rule beats it."
        ),
    ] = None,
    arrivals: Annotated[
        bool | None,
        typer.Option(
            "--arrivals/--no-arrivals",
            help="Keep room for workloads that are yet to come (the default), or only for today's.",
            show_default=False,
        ),
    ] = None,
    spare: Annotated[int | None, text_option("Hosts that may fail.")] = None,
    moves: Annotated[
        int | None, text_option("Start from today's placement, and move at most this many.")
    ] = None,
    replicas_per_host: Annotated[
        int | None,
        text_option("Most of one owner on a host, 0 for any. Default: one, or a tenth of many."),
    ] = None,
    requests: Annotated[
        str | None, text_option("Requests that must also fit each host.", "current|advice")
    ] = None,
    max_slowdown: Annotated[
        float | None, text_option("Keep apart pairs that slow each other more, such as 1.2.")
    ] = None,
    growth: Annotated[
        list[str] | None,
        text_option("Also count hosts if demand grows by this much a year.", "20%"),
    ] = None,
    bundle: Annotated[
        str | None, text_option("Plan from this exported bundle, with no home.", "DIR")
    ] = None,
    home: options.HomeOption = None,
    trace: options.TraceOption = None,
    out: options.OutOption = None,
    report: options.ReportOption = False,
    check: Annotated[
        bool,
        typer.Option(
            "--check", help="Exit with 1 if the plan breaks its risk, or leaves a workload out."
        ),
    ] = False,
    summary: checks.SummaryOption = False,
    assignments: options.SetOption = None,
) -> None:
    """Find the fewest hosts at a stated risk, and what goes where.

    Example: slackwater plan --host cpu=64,memory=512Gi --horizon 7d --risk 1%
    """
    checks.require_json(summary, out)
    # With a fixed count, a risk can only be what the check holds it to.
    held_to, risk = (risk, None) if check and hosts else (None, risk)
    ask = partial(
        slackwater.plan,
        home=home,
        trace=trace,
        settings=options.settings_from(assignments, plan={"risk": held_to}),
        bundle=bundle,
        report=report,
        host=host or None,
        horizon=horizon,
        risk=risk,
        hosts=hosts,
        policy=policy,
        arrivals=arrivals,
        spare=spare,
        moves=moves,
        replicas_per_host=replicas_per_host,
        requests=requests,
        max_slowdown=max_slowdown,
        growth=growth or None,
    )
    try:
        plan = ask()
    except NotApplicable as reason:
        if check and hosts:  # so few hosts are what the check is there to find
            checks.conclude([str(reason)])
        raise
    placement = plan.placement
    filled = [column.name for column in placement.drop("too_new") if column.count()]
    if summary and out:
        said = plan.summary | {"text": str(plan), "faults": plan.faults}
        tables = {"rows": placement, "hosts": plan.hosts, "pools": plan.pools}
        checks.write_with_summary(out, said, tables)
    else:
        emit(placement if out else placement.select(filled), out, PRINTED_WORKLOADS)
    say(f"\n{plan}")
    if len(plan.backtests):
        say("\nThe latest backtest, beside today's rules:")
        emit(_latest(plan.backtests), None)
    if len(plan.growth):
        say("\nHosts by quarter, if demand grows at these rates a year. This is not backtested:")
        rates = _as_shares(plan.growth["rate"])
        emit(
            plan.growth.with_columns(rate=rates).pivot("rate", index="quarter", values="hosts"),
            None,
        )
    if plan.summary["risk"]:
        say(f"\n{plan.what_to_have}")
    if plan.report:
        say(f"Report: {plan.report}")
    if check:
        checks.conclude(plan.faults)


def _latest(backtests: "pl.DataFrame") -> "pl.DataFrame":
    latest = backtests.filter(backtests["origin"] == backtests["origin"].max())
    shares = ("overload", "worst_host_overload", "unserved")
    sizes = ["hosts", *["cost"] * bool(latest["cost"].count())]
    return latest.select("policy", *sizes, *(_as_shares(latest[n]) for n in shares))


def _as_shares(column: "pl.Series") -> "pl.Series":
    return column.map_elements(format_share)
