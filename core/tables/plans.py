"""Capacity plans, their backtests, and the policies side by side."""

from slackwater.core.schema import Column, Table
from slackwater.core.tables.inputs import CPU_REQUEST, WORKLOAD

_HOST = Column("host", "text", "Host in the plan")
_POLICY = Column("policy", "text", "How workloads were sized and matched")
_HOSTS = Column("hosts", "int", "Hosts in use")
_OVERLOAD = Column("overload", "float", "Host time with CPU demand above capacity", "share")
_UNSERVED = Column("unserved", "float", "CPU demand above capacity, of all demand", "share")
_REPLAYED = (
    _OVERLOAD,
    _UNSERVED,
    Column("p90_host_overload", "float", "Overload that nine hosts in ten stayed within", "share"),
    Column("worst_host_overload", "float", "Overload of the worst host", "share"),
    Column("longest_episode_s", "int", "Longest unbroken overload of one host", "s"),
    Column("memory_overload", "float", "Host time short of memory, where it is held", "share"),
    Column("newcomers", "int", "Workloads that came after the origin, and were placed on arrival"),
    Column("turned_away", "float", "Newcomers that found no memory, GPU or place", "share"),
    Column("demand_left_out", "float", "CPU demand that followed and was not replayed", "share"),
)

PLANS = Table(
    "plans",
    "Where each known workload goes.",
    ("workload",),
    (
        WORKLOAD,
        Column("host", "text", "Its host; empty if it is not placed"),
        Column("reason", "text", "Why it is not placed"),
        Column("previous_host", "text", "Where it was last seen"),
        Column("too_new", "bool", "It has under three days of history, and counts in full"),
        Column("state", "text", "running, sampled slowly, lost, between runs or scaled in"),
    ),
)

PLAN_HOSTS = Table(
    "plan_hosts",
    "The hosts of a plan, and the load expected on each.",
    ("host",),
    (
        _HOST,
        Column("spare", "bool", "It stands by, empty, for a host that fails"),
        Column("cpu", "float", "CPU that it offers", "cores"),
        Column("memory", "float", "Memory that it offers", "bytes"),
        Column("price", "float", "Its price, as given"),
        Column("labels", "text", "Its labels, separated by |"),
        Column("pool", "text", "Its node pool"),
        Column("workloads", "int", "Workloads placed on it"),
        Column("cpu_for_arrivals", "float", "CPU kept for workloads that are yet to come", "cores"),
        Column("cpu_mean", "float", "Mean CPU demand in the scenarios", "cores"),
        Column("cpu_peak", "float", "Highest CPU demand in the scenarios", "cores"),
        Column("memory_planned", "float", "Memory set aside for its workloads", "bytes"),
        Column("expected_overload", "float", "Overload in the scenarios, without margin", "share"),
    ),
)

PLAN_POOLS = Table(
    "plan_pools",
    "A plan by node pool, and what a node autoscaler, which goes by requests, would keep in each.",
    ("pool",),
    (
        Column("pool", "text", "The node pool"),
        Column("hosts_today", "int", "Its nodes today"),
        Column("hosts", "int", "Its hosts in the plan, spares included"),
        Column("spare_hosts", "int", "Empty hosts that stand by"),
        Column("workloads", "int", "Pods or workloads placed in it"),
        Column("min_nodes", "int", "Nodes that its quietest hour of the last week fills"),
        Column("max_nodes", "int", "Nodes for its busiest hour if kube-scheduler places the pods"),
        Column("node_hours", "float", "Node-hours over the horizon, if that week repeats"),
    ),
)

PLAN_SUMMARIES = Table(
    "plan_summaries",
    "One row for each plan: its answer, and how it would have gone in the latest backtest.",
    (),
    (
        _POLICY,
        Column("rule_won", "bool", "A rule beat the default policy in the backtest, and is used"),
        Column("risk", "float", "Overload allowed; empty if the count was fixed", "share"),
        Column("horizon_s", "int", "How long the plan must hold", "s"),
        Column("host_size", "text", "The hosts used, in words"),
        Column("host_source", "text", "given, table or assumed"),
        Column("workloads", "int", "Workloads placed"),
        Column("arrivals", "bool", "It keeps room for workloads that are yet to come"),
        Column("unplaced", "int", "Workloads that fit no host"),
        Column("too_new", "int", "Workloads that count in full for lack of history"),
        Column("hosts", "int", "Hosts in the plan, spares included"),
        Column("hosts_for_today", "int", "Of those, for the workloads that are known today"),
        Column("hosts_for_arrivals", "int", "Of those, for arrivals and the fleet's growth"),
        Column("hosts_for_margin", "int", "Of those, for demand above what is expected"),
        Column("spare_hosts", "int", "Empty hosts that stand by"),
        Column("hosts_with_one_failed", "int", "Hosts with which any one may fail"),
        Column("hosts_if_unmanaged", "int", "Hosts needed if a least-loaded scheduler places all"),
        Column("hosts_by_request", "int", "Hosts that full requests fill, plus the same spares"),
        Column("hosts_by_peak", "int", "Likewise for peaks"),
        Column("hosts_by_percentile", "int", "Likewise for 95th percentiles"),
        Column("hosts_today", "int", "Hosts on which the workloads were last seen"),
        Column("hosts_to_add", "int", "Hosts of the plan that the hosts table does not have"),
        Column("moves", "int", "Workloads moved, where moves were limited"),
        Column("cost", "float", "Price of the plan's hosts"),
        Column("cost_by_request", "float", "Price of the hosts that full requests fill"),
        Column("cpu", "float", "CPU of the working hosts", "cores"),
        Column("binding", "text", "What stands in the way of one host fewer"),
        Column("margin", "float", "Factor on CPU load that the backtests call for"),
        Column("backtest_origin", "time", "When the backtested plan would have been made"),
        Column("backtest_policy", "text", "The policy that was chosen then"),
        Column("backtest_s", "int", "Length of the unseen time replayed on it", "s"),
        Column("backtest_hosts", "int", "Working hosts of the backtested plan"),
        Column("backtest_cpu", "float", "Their CPU", "cores"),
        *_REPLAYED,
        Column("notes", "text", "Assumptions and limits, a line each"),
    ),
)

PLAN_BACKTESTS = Table(
    "plan_backtests",
    "Plans made at past origins, replayed on the days that followed, beside today's rules.",
    ("origin", "policy"),
    (
        Column("origin", "time", "When it would have been made"),
        Column("duration_s", "int", "Length of the time replayed", "s"),
        _POLICY,
        _HOSTS,
        Column("cost", "float", "Their price"),
        *_REPLAYED,
    ),
)

PLAN_LOAD = Table(
    "plan_load",
    "Each host's CPU load, hour by hour, in the plan's latest backtest.",
    ("host_number", "time"),
    (
        Column("host_number", "int", "Host of the backtested plan, which is not today's"),
        Column("time", "time", "Start of the hour"),
        Column("peak_fill", "float", "Highest demand in the hour, of capacity", "share"),
        _OVERLOAD,
    ),
)

PLAN_DRIVERS = Table(
    "plan_drivers",
    "The workloads that contribute most to a plan's risk.",
    ("workload",),
    (
        WORKLOAD,
        _HOST,
        Column("expected_share", "float", "Its part of the excess in the scenarios", "share"),
        Column("backtest_share", "float", "Its part of the backtest's unserved demand", "share"),
        Column("cpu_mean", "float", "Its mean CPU demand in the scenarios", "cores"),
        Column("cpu_peak", "float", "Its highest reading", "cores"),
        CPU_REQUEST,
    ),
)

PLAN_GROWTH = Table(
    "plan_growth",
    "Hosts needed if the fleet grows at a stated rate. Scenarios, not forecasts.",
    ("rate", "quarter"),
    (
        Column("rate", "float", "Growth of demand in a year", "share"),
        Column("quarter", "int", "Quarters from now"),
        Column("hosts", "int", "Hosts needed, spares included"),
        Column("cost", "float", "Their price"),
        Column("backtested", "bool", "Always false: no backtest supports a rate"),
    ),
)

PLAN_CURVES = Table(
    "plan_curves",
    "Hosts against risk for every policy, on the unseen days of the latest backtest.",
    ("policy", "own_count", "hosts"),
    (
        _POLICY,
        Column("own_count", "bool", "The rule chose the count itself, as people use it"),
        Column("cpu_only", "bool", "Memory or the like would bind, and was left out"),
        _HOSTS,
        _OVERLOAD,
        _UNSERVED,
    ),
)
