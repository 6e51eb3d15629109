"""How many hosts are enough, what that saves, and how it would have gone."""

from collections.abc import Iterator

import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.kubernetes import parse_container
from slackwater.core.tables import plans as tables
from slackwater.core.units import format_duration, format_share
from slackwater.reports.data import ReportData
from slackwater.reports.drawing import BLUE, FROM_ZERO, GREY, ORANGE, RED, bars, line
from slackwater.reports.page import (
    Block,
    Chart,
    Figure,
    Figures,
    Fold,
    Grid,
    Heading,
    Note,
    Page,
    Summary,
    Text,
)
from slackwater.reports.pages._plan_policies import policy_sections
from slackwater.reports.text import capacity as words
from slackwater.reports.text.purchase import alternatives, if_growth_goes_on, what_to_have

FULLEST_SHOWN = 125  # percent; all above it looks alike
MAX_HOSTS_SHOWN = 200


def _summary(data: ReportData) -> words.Row:
    return data.table(tables.PLAN_SUMMARIES).row(0, named=True)


def _figures(plan: words.Row) -> Figures:
    rule, reserved = words.baseline(plan)
    figures = [Figure(f"{plan['hosts']:,}", "hosts by this plan")]
    if reserved:
        figures.append(Figure(f"{reserved:,}", f"hosts by {words.RULES[rule]}"))
    if plan["cost_by_request"] and (saved := plan["cost_by_request"] - plan["cost"]) > 0:
        share = format_share(saved / plan["cost_by_request"])
        figures.append(Figure(share, f"cheaper, saving {saved:,.10g} at your prices"))
    elif reserved and not plan["cost"] and reserved > plan["hosts"]:
        figures.append(Figure(format_share(1 - plan["hosts"] / reserved), "fewer hosts"))
    if plan["overload"] is not None:
        figures.append(Figure(format_share(plan["overload"]), "of the time short of CPU in a test"))
    return Figures(figures)


def _on_kubernetes(data: ReportData) -> bool:
    return any(map(parse_container, data.table(tables.PLANS)["workload"]))


def _may_be_refused(data: ReportData, plan: words.Row) -> bool:
    """Kubernetes admits pods by request, and a plan by use alone need not fit those."""
    by_use = not data.plan_settings.requests and plan["policy"] != "request"
    return by_use and _on_kubernetes(data)


def _actions(data: ReportData, plan: words.Row) -> Iterator[str]:
    if plan["overload"] is None:
        yield "Buy or give up no hosts on this count. Report again with a week or two of history."
        return
    if _may_be_refused(data, plan):
        yield (
            "Give up no hosts yet: Kubernetes admits pods by their requests, which need not fit "
            "this count. For one that they fit, run `slackwater plan --requests advice --report`."
        )
        return
    if data.plan_settings.requests == "advice":
        yield "Change the requests as the Rightsizing page lists them; the count rests on that."
    if plan["risk"]:
        yield what_to_have(plan)
    if _on_kubernetes(data):
        yield "Remove any hosts one at a time: Kubernetes may place pods less well than this plan."
    elif plan["hosts_if_unmanaged"] != plan["hosts"]:
        yield "Place the workloads as the Capacity page lists them; the count rests on that."
    yield from alternatives(plan)
    if words.missed(plan):
        yield words.HEDGE


def summarise(data: ReportData) -> Summary:
    plan, growth = _summary(data), data.table(tables.PLAN_GROWTH)
    finding, trust = words.headline(plan), list(words.trust(plan))
    if data.plan_settings.requests == "advice":
        finding = f"With the advised requests, {finding[0].lower()}{finding[1:]}"
    elif plan["overload"] is not None and _may_be_refused(data, plan):
        finding += " Requests may have to be lowered first."
    if len(growth) and plan["risk"] and plan["overload"] is not None:
        trust.append(if_growth_goes_on(growth))
    size = Note if plan["host_source"] == "assumed" else Text
    hosts = size(f"{words.host_size(plan)} {words.BINDING[plan['binding']]}")
    blocks: list[Block] = [_figures(plan), hosts, *map(Note, words.cautions(plan))]
    return Summary(finding, blocks, list(_actions(data, plan)), trust)


def _counts(plan: words.Row) -> Chart:
    counts = {f"By {name}": plan[f"hosts_by_{rule}"] for rule, name in words.RULES.items()}
    counts = {"In use today": plan["hosts_today"], **counts}
    counts |= {"Least-loaded scheduler": plan["hosts_if_unmanaged"], "This plan": plan["hosts"]}
    counts = {label: count for label, count in counts.items() if count}
    colours = [GREY] * (len(counts) - 1) + [BLUE]
    values = list(counts.values())
    axis = {"range": [0, 1.25 * max(values)], "dtick": 1 if max(values) < 10 else None}
    return Chart(
        "Hosts needed",
        "Each rule fills the plan's kinds of host, within the same limits on labels and replicas.",
        [
            bars(
                values,
                list(counts),
                colour=colours,
                orientation="h",
                text=values,
                textposition="outside",
            )
        ],
        "Hosts",
        "",
        {"yaxis": {"autorange": "reversed"}, "xaxis": axis},
        height=220,
    )


def _load(data: ReportData) -> Chart:
    load = data.table(tables.PLAN_LOAD)
    worst = load.group_by("host_number").agg(pl.mean("overload"), pl.mean("peak_fill"))
    order = worst.sort("overload", "peak_fill", descending=True)["host_number"]
    shown = order.gather_every(-(-len(order) // MAX_HOSTS_SHOWN))
    wide = load.pivot("host_number", index="time", values="peak_fill").sort("time")
    full = 100 / FULLEST_SHOWN
    heatmap = {
        "type": "heatmap",
        "x": data.time_axis(wide["time"]),
        "y": list(range(1, len(order) + 1, -(-len(order) // MAX_HOSTS_SHOWN))),
        "z": (100 * wide.select(map(str, shown)).to_numpy().T).round(1),
        "zmin": 0,
        "zmax": FULLEST_SHOWN,
        "colorscale": [[0, "#eef4fb"], [full, BLUE], [full, ORANGE], [1, RED]],
        "colorbar": {"title": {"text": "% of CPU"}},
    }
    return Chart(
        "Each host's load over the backtest",
        "The highest demand of each hour; orange and red are overload.",
        [heatmap],
        data.time_title,
        "Host, the most overloaded first",
        {"yaxis": {"autorange": "reversed", "type": "category", "nticks": 12}},
        height=380,
    )


def _backtest(data: ReportData, plan: words.Row) -> Iterator[Block]:
    yield Heading("How it would have gone")
    if plan["risk"]:
        yield Text(words.risk_in_hours(plan))
    yield Text(words.backtest(plan))
    rows = data.table(tables.PLAN_BACKTESTS)
    latest = rows.filter(pl.col("origin") == pl.col("origin").max()).sort("hosts")
    shares = {
        "overload": "Overload",
        "p90_host_overload": "Nine hosts in ten",
        "worst_host_overload": "Worst host",
        "unserved": "Unserved",
    }
    names = {"policy": "Policy", "hosts": "Hosts", "cost": "Cost", **shares}
    names["longest_episode_s"] = "Longest episode"
    yield Grid(
        "The plan beside today's rules",
        latest.select(list(names)).rename(names),
        f"Each was made from the same past and replayed on the same unseen days. This plan "
        f"used {plan['backtest_policy']} then. Unserved is CPU demand that found no room.",
        dict.fromkeys(shares.values(), format_share) | {"Longest episode": format_duration},
    )
    yield _load(data)


def _drivers(data: ReportData) -> Grid:
    unit, _ = data.unit("cpu")
    shares = {"expected_share": "Of the expected excess", "backtest_share": "Of the backtest's"}
    amounts = {f"cpu_{name}": f"{name.title()} ({unit})" for name in ("mean", "peak", "request")}
    return Grid(
        "Workloads that drive the risk",
        data.table(tables.PLAN_DRIVERS).rename(
            {"workload": "Workload", "host": "Host"} | shares | amounts
        ),
        "Demand above a host's capacity is shared among its workloads by how far each is above "
        "its own mean. Capping or moving the first few does most to lower the risk.",
        dict.fromkeys(shares.values(), format_share) | dict.fromkeys(amounts.values(), ".3g"),
    )


def _growth(growth: pl.DataFrame) -> Iterator[Block]:
    yield Heading("Growth")
    yield Note("These are scenarios at the rates that you gave. They are not backtested.")
    lines = [
        line(rows["quarter"], rows["hosts"], f"{format_share(rows['rate'][0])} a year")
        | {"mode": "lines+markers+text", "text": rows["hosts"], "textposition": "top center"}
        | {"cliponaxis": False}
        for rows in growth.partition_by("rate")
    ]
    caption = "Today's plan, if demand grows steadily. The Runway page goes by measured growth."
    layout = FROM_ZERO | {"xaxis": {"dtick": 1}, "showlegend": True}
    title = "Hosts in the quarters ahead"
    yield Chart(title, caption, lines, "Quarters from now", "Hosts", layout, height=280)


def _placement(data: ReportData) -> Iterator[Block]:
    yield Heading("What goes where")
    (cores, _), (unit, size) = data.unit("cpu"), data.unit("memory")
    amounts = {
        f"CPU ({cores})": pl.col("cpu"),
        f"Mean demand ({cores})": pl.col("cpu_mean"),
        f"Peak demand ({cores})": pl.col("cpu_peak"),
        f"Kept for arrivals ({cores})": pl.when(pl.sum("cpu_for_arrivals") > 0).then(
            "cpu_for_arrivals"
        ),
        f"Memory ({unit})": pl.col("memory") / size,
        f"Memory planned ({unit})": pl.when(pl.col("memory").is_not_null()).then("memory_planned")
        / size,
    }
    hosts = data.table(tables.PLAN_HOSTS).select(
        Host="host", Workloads="workloads", **amounts, Overload="expected_overload"
    )
    yield Grid(
        "Hosts",
        hosts,
        "Demand and overload are those of the history, had it run on these hosts.",
        {"Overload": format_share},
    )
    placed = data.table(tables.PLANS).select(
        Workload="workload", Host="host", State="state", Today="previous_host", Reason="reason"
    )
    yield Grid("Workloads", placed, "The host of each workload; any that fit none come first.")


def build(data: ReportData) -> Iterator[Block]:
    plan = _summary(data)
    yield _figures(plan)
    yield Text(" ".join([words.host_size(plan), *words.limits(plan)]))
    yield Text(" ".join([what_to_have(plan), *alternatives(plan)]))
    if warnings := words.warnings(plan):
        yield Note("\n".join(warnings))
    pools = data.table(tables.PLAN_POOLS).to_dicts()
    yield from map(Text, words.by_pool(pools, plan["horizon_s"]))
    yield _counts(plan)
    if len(growth := data.table(tables.PLAN_GROWTH)):
        yield from _growth(growth)
    if plan["overload"] is not None:
        yield from _backtest(data, plan)
    if len(data.table(tables.PLAN_DRIVERS)):
        yield Fold("The workloads that drive the risk")
        yield _drivers(data)
    try:
        yield from policy_sections(data, plan)
    except NotApplicable as reason:
        yield Note(f"Policies were not compared: {reason}.")
    yield from _placement(data)


PAGE = Page("Capacity", 10, build, summarise)
