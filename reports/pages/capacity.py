"""How many hosts are enough, what that saves, and how it would have gone."""

from collections.abc import Iterator

import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.tables import plans as tables
from slackwater.core.units import format_duration, format_share
from slackwater.reports.data import ReportData
from slackwater.reports.drawing import BLUE, GREY, ORANGE, RED, bars, line
from slackwater.reports.page import (
    Block,
    Chart,
    Figure,
    Figures,
    Grid,
    Heading,
    Note,
    Page,
    Summary,
    Text,
)
from slackwater.reports.pages._plan_policies import policy_sections
from slackwater.reports.words import capacity as words

FULLEST_SHOWN = 125  # percent; all above it looks alike
MOST_HOSTS_SHOWN = 200


def _summary(data: ReportData) -> words.Row:
    return data.table(tables.PLAN_SUMMARIES).row(0, named=True)


def _figures(plan: words.Row) -> Figures:
    rule, reserved = words.baseline(plan)
    at_risk = f" at {format_share(plan['risk'])} risk" if plan["risk"] else ""
    figures = [Figure(f"{plan['hosts']:,}", f"hosts by plan{at_risk}")]
    if reserved:
        figures.insert(0, Figure(f"{reserved:,}", f"hosts by {rule}"))
    if plan["overload"] is not None:
        unseen = format_duration(plan["backtest_s"])
        figures.append(Figure(format_share(plan["overload"]), f"overload in {unseen} of backtest"))
    if plan["cost_by_request"] and (saved := plan["cost_by_request"] - plan["cost"]) > 0:
        share = format_share(saved / plan["cost_by_request"])
        figures.append(Figure(share, f"of the cost saved: {saved:,.10g} at your prices"))
    elif reserved and not plan["cost"] and reserved > plan["hosts"]:
        figures.append(Figure(format_share(1 - plan["hosts"] / reserved), "of the hosts saved"))
    return Figures(figures)


def summarise(data: ReportData) -> Summary:
    plan = _summary(data)
    size = (Note if plan["host_source"] == "assumed" else Text)(words.host_size(plan))
    explained = [words.risk_in_hours(plan)] if plan["risk"] else []
    blocks: list[Block] = [_figures(plan), Text(" ".join([*explained, *words.limits(plan)])), size]
    return Summary(words.answer(plan), blocks + [Note(text) for text in words.cautions(plan)])


def _counts(plan: words.Row) -> Chart:
    counts = {f"By {name}": plan[f"hosts_by_{rule}"] for rule, name in words.RULES.items()}
    counts = {"In use today": plan["hosts_today"], **counts, "This plan": plan["hosts"]}
    counts = {label: count for label, count in counts.items() if count}
    colours = [GREY] * (len(counts) - 1) + [BLUE]
    values = list(counts.values())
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
        {"yaxis": {"autorange": "reversed"}},
        height=220,
    )


def _load(data: ReportData) -> Chart:
    load = data.table(tables.PLAN_LOAD)
    worst = load.group_by("host_number").agg(pl.mean("overload"), pl.mean("peak_fill"))
    order = worst.sort("overload", "peak_fill", descending=True)["host_number"]
    shown = order.gather_every(-(-len(order) // MOST_HOSTS_SHOWN))
    wide = load.pivot("host_number", index="time", values="peak_fill").sort("time")
    full = 100 / FULLEST_SHOWN
    heatmap = {
        "type": "heatmap",
        "x": data.time_axis(wide["time"]),
        "y": list(range(1, len(order) + 1, -(-len(order) // MOST_HOSTS_SHOWN))),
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
        _filled(latest.select(list(names)).rename(names)),
        "Each was made from the same past and replayed on the same unseen days.",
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
        line(rows["quarter"], rows["hosts"], f"{format_share(rows['rate'][0])} a quarter")
        for rows in growth.partition_by("rate")
    ]
    caption = "The fleet gains workloads like today's."
    layout = {"xaxis": {"dtick": 1}, "showlegend": True}
    yield Chart("Hosts in the quarters ahead", caption, lines, "Quarters from now", "Hosts", layout)


def _placement(data: ReportData) -> Iterator[Block]:
    yield Heading("What goes where")
    (cores, _), (unit, size) = data.unit("cpu"), data.unit("memory")
    amounts = {
        f"CPU ({cores})": pl.col("cpu"),
        "Mean demand": pl.col("cpu_mean"),
        "Peak demand": pl.col("cpu_peak"),
        f"Memory ({unit})": pl.col("memory") / size,
        "Memory planned": pl.when(pl.col("memory").is_not_null()).then("memory_planned") / size,
    }
    hosts = data.table(tables.PLAN_HOSTS).select(
        Host="host", Workloads="workloads", **amounts, Overload="expected_overload"
    )
    yield Grid(
        "Hosts",
        _filled(hosts),
        "Demand and overload are those of the history, had it run on these hosts.",
        dict.fromkeys(amounts, ".4g") | {"Overload": format_share},
    )
    placed = data.table(tables.PLANS).select(
        Workload="workload", Host="host", Today="previous_host", Reason="reason"
    )
    yield Grid("Workloads", _filled(placed), "Any that fit no host come first.")


def _filled(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.select(column.name for column in frame if column.count())


def build(data: ReportData) -> Iterator[Block]:
    plan = _summary(data)
    yield Text(f"{words.answer(plan)} {words.host_size(plan)}")
    yield _figures(plan)
    yield Text(" ".join(words.limits(plan)))
    yield from map(Note, words.warnings(plan))
    yield _counts(plan)
    if plan["overload"] is not None:
        yield from _backtest(data, plan)
    if len(data.table(tables.PLAN_DRIVERS)):
        yield _drivers(data)
    try:
        yield from policy_sections(data, plan)
    except NotApplicable as reason:
        yield Note(f"Policies were not compared: {reason}.")
    if len(growth := data.table(tables.PLAN_GROWTH)):
        yield from _growth(growth)
    yield from _placement(data)


PAGE = Page("Capacity", 10, build, summarise)
