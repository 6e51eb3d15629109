from typing import TYPE_CHECKING, Annotated

import slackwater
from slackwater.cli import options
from slackwater.cli.options import text_option
from slackwater.cli.output import emit, say

if TYPE_CHECKING:
    import polars as pl

PRINTED_TENANTS = 10


def command(
    horizon: Annotated[str | None, text_option("How far ahead, 1mo to 2y. Default: 12mo.")] = None,
    host: Annotated[
        list[str] | None,
        text_option("A host type, as for `plan`. Default: the hosts table.", "TYPE"),
    ] = None,
    risk: options.RiskOption = None,
    spare: Annotated[int | None, text_option("Hosts that may fail.")] = None,
    own: Annotated[
        int | None, text_option("The hosts that you have. Default: the hosts table.", "N")
    ] = None,
    lead_time: Annotated[
        str | None, text_option("From an order until its hosts work. Default: 8w.")
    ] = None,
    order_every: Annotated[
        str | None, text_option("How long one order must last. Default: 3mo.")
    ] = None,
    confidence: Annotated[
        str | None, text_option("The chance that the hosts ordered are enough. Default: 75%.")
    ] = None,
    growth: Annotated[
        str | None, text_option("Growth of demand in a year. Default: as measured.", "20%")
    ] = None,
    project: Annotated[
        list[str] | None,
        text_option("Demand that arrives, as in date=2025-09-01,cpu=400,memory=2Ti; repeat it."),
    ] = None,
    retire: Annotated[
        list[str] | None, text_option("Hosts that go, as in date=2025-09-01,hosts=10; repeat it.")
    ] = None,
    price: Annotated[
        str | None, text_option("Of one host: '12000 EUR' to buy it, or '0.90 USD/h' to rent it.")
    ] = None,
    running_cost: Annotated[
        str | None, text_option("Power, space and support for one host, such as '150 EUR/mo'.")
    ] = None,
    life: Annotated[
        str | None, text_option("The time that a purchase is spread over. Default: 5y.")
    ] = None,
    rent: Annotated[
        float | None, text_option("The cost of renting a core over that of owning it.", "2.1")
    ] = None,
    home: options.HomeOption = None,
    trace: options.TraceOption = None,
    out: options.OutOption = None,
    report: options.ReportOption = False,
    assignments: options.SetOption = None,
) -> None:
    """Say when today's hosts run out, what to order by when, and what it costs.

    Example: slackwater runway --horizon 12mo --own 40 --lead-time 8w --price '12000 EUR'
    """
    made = slackwater.runway(
        horizon,
        host=host or None,
        risk=risk,
        spare=spare,
        home=home,
        trace=trace,
        settings=options.settings_from(assignments),
        report=report,
        own=own,
        lead_time=lead_time,
        order_every=order_every,
        confidence=confidence,
        growth=growth,
        project=project or None,
        retire=retire or None,
        price=price,
        running_cost=running_cost,
        life=life,
        rent=rent,
    )
    emit(made.months if out else _for_print(made.months), out)
    if len(made.orders):
        say("\nOrders:")
        emit(_for_print(made.orders), None)
    if made.tenants["tenant"].count():
        say("\nTenants, the fastest growing first:")
        emit(_for_print(made.tenants), None, PRINTED_TENANTS)
    say(f"\n{made}")
    if made.report:
        say(f"Report: {made.report}")


def _for_print(frame: "pl.DataFrame") -> "pl.DataFrame":
    """Without empty columns, and with dates in place of times."""
    filled = (column for column in frame if column.count())
    return frame.select(c.dt.date() if c.dtype.is_temporal() else c for c in filled)
