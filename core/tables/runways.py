"""Hosts month by month, what to order, and what it costs."""

from slackwater.core.schema import Column, Table
from slackwater.core.tables.inputs import AMOUNT, RESOURCE

_A_MONTH = "currency a month"

PLAN_NEEDS = Table(
    "plan_needs",
    "How many of a plan's hosts each resource takes. Runways and growth scenarios scale these.",
    ("resource",),
    (
        RESOURCE,
        Column("per_host", "float", "What the plan's average working host offers", AMOUNT),
        Column("hosts", "float", "Working hosts that it takes, with the packing's waste"),
        Column("by_request", "bool", "Requests set that count, and not use"),
    ),
)

RUNWAYS = Table(
    "runways",
    "The hosts needed in each coming month, spares included. Past runways are kept.",
    ("month",),
    (
        Column("month", "int", "1 for the month that starts where the trace ends"),
        Column("time", "time", "Start of the month"),
        Column("hosts", "int", "Hosts needed at the month's highest demand; the median"),
        Column("hosts_low", "int", "There is a 10% chance that fewer will do"),
        Column("hosts_high", "int", "There is a 10% chance that more are needed"),
        Column("hosts_to_have", "int", "The count that orders aim at"),
        Column("hosts_owned", "int", "Today's hosts, less those retired by the month's end"),
        Column("binding", "text", "The resource that takes the most hosts"),
        Column("cost", "float", "Cost of those owned and ordered by the month's end", _A_MONTH),
        Column("tested", "bool", "The backtest reached this far ahead"),
    ),
)

RUNWAY_DEMAND = Table(
    "runway_demand",
    "The demand behind a runway: the level that each coming week exceeds only as the risk allows.",
    ("resource", "time"),
    (
        RESOURCE,
        Column("time", "time", "Start of the week"),
        Column("by_request", "bool", "It is the total of requests, and not of use"),
        Column("q10", "float", "It is lower with a chance of 10%", AMOUNT),
        Column("q50", "float", "The median", AMOUNT),
        Column("q90", "float", "It is higher with a chance of 10%", AMOUNT),
        Column("capacity", "float", "The demand that the hosts still owned can carry", AMOUNT),
    ),
)

RUNWAY_ORDERS = Table(
    "runway_orders",
    "What to order, and by when.",
    ("needed_by",),
    (
        Column("order_by", "time", "The last day on which to order"),
        Column("needed_by", "time", "The day from which the hosts are needed"),
        Column("hosts", "int", "Hosts to order"),
        Column("late", "bool", "Even an order made today arrives after they are needed"),
        Column("purchase", "float", "Their price, if they are bought", "currency"),
        Column("cost", "float", "What they add to the bill", _A_MONTH),
    ),
)

RUNWAY_TENANTS = Table(
    "runway_tenants",
    "Each tenant's part in the growth and in the bill, the fastest growing first.",
    ("tenant",),
    (
        Column("tenant", "text", "The tenant; empty for the workloads that have none"),
        Column("resource", "text", "The resource that runs out first, of which the amounts are"),
        Column("demand", "float", "Its mean demand today", AMOUNT),
        Column("growth", "float", "Expected change in that by the horizon", AMOUNT),
        Column("growth_share", "float", "Its part of all growing tenants' growth", "share"),
        Column("cost", "float", "Its part of the bill", _A_MONTH),
        Column("idle_cost", "float", "The part of its cost that is for idle capacity", _A_MONTH),
        Column("possible_saving", "float", "Its part of the hosts that could go", _A_MONTH),
    ),
)

RUNWAY_SUMMARIES = Table(
    "runway_summaries",
    "One row for each runway.",
    (),
    (
        Column("origin", "time", "The end of the trace, from which its dates count"),
        Column("months", "int", "How far ahead it looks"),
        Column("history_s", "int", "The history that it learned from", "s"),
        Column("host_size", "text", "The hosts that it counts in, in words"),
        Column("risk", "float", "The overload that those counts allow", "share"),
        Column("confidence", "float", "The chance that the hosts ordered are enough", "share"),
        Column("lead_time_s", "int", "From an order until its hosts work", "s"),
        Column("hosts_owned", "int", "Hosts there today"),
        Column("owned_source", "text", "Where that is from: given, table, in use or plan"),
        Column("hosts_needed", "int", "Hosts needed today"),
        Column("runs_out", "time", "When today's hosts most likely run out; empty if not by then"),
        Column("runs_out_early", "time", "There is a 10% chance that they do so by this day"),
        Column("runs_out_late", "time", "There is a 90% chance that they do so by this day"),
        Column("binding", "text", "The resource that runs out first"),
        Column("growth", "float", "Its expected growth in the coming year", "share"),
        Column("growth_source", "text", "measured or given"),
        Column("seasonal", "bool", "A yearly season shows in its history, and is used"),
        Column("hosts_to_order", "int", "Hosts in all of the orders"),
        Column("tested_s", "int", "How far ahead the backtest reached", "s"),
        Column("backtest_folds", "int", "Past origins in the backtest of its weekly peaks"),
        Column("backtest_above", "float", "Weeks that were above q90 there", "share"),
        Column("backtest_rule", "text", "The better simple rule: straight line or no growth"),
        Column("backtest_loss_ratio", "float", "The forecast's pinball loss over that rule's"),
        Column("currency", "text", "The currency of all costs"),
        Column("host_cost", "float", "Cost of one host", _A_MONTH),
        Column("bill", "float", "Cost of today's hosts", _A_MONTH),
        Column("idle_cost", "float", "The part of that for capacity that was idle", _A_MONTH),
        Column("possible_saving", "float", "Cost of the hosts that could go today", _A_MONTH),
        Column("rent", "float", "The cost of renting a core over that of owning it"),
        Column("own_cpu", "float", "The level that is cheapest to own over the horizon", "cores"),
        Column("rented_share", "float", "The demand that is then rented", "share"),
        Column("saving_on_renting", "float", "What that saves on renting everything", "share"),
        Column("own_cpu_hindsight", "float", "The level cheapest to own over the history", "cores"),
        Column("notes", "text", "Assumptions and limits, a line each"),
    ),
)
