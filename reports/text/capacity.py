"""A plan's summary in plain words, for the command and the report alike."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from slackwater.core.units import HOUR, counted, format_duration, format_share

BINDING = {
    "cpu": "CPU sets the count.",
    "memory": "Memory sets the count, so a higher risk would save no host, but more memory may.",
    "gpu": "GPUs set the count, so a higher risk would save no host.",
    "workloads": "The cap on workloads per host sets the count.",
    "cpu requests": "CPU requests set the count.",
    "separation": "Keeping workloads apart sets the count.",
    "host types": "The count is set by which hosts each workload can use.",
    "moves": "The limit on moves sets the count.",
}
RULES = {"request": "requests", "peak": "peaks", "percentile": "95th percentiles"}
HEDGE = (
    "This fleet can change more than its history shows: if slow work is costly, plan at a lower "
    "`--risk`."
)
Row = Mapping[str, Any]


def baseline(plan: Row) -> tuple[str, int | None]:
    """The rule that the plan is set against, and its count: requests, or peaks without any."""
    rule = "request" if plan["hosts_by_request"] else "peak"
    return rule, plan[f"hosts_by_{rule}"]


def answer(plan: Row) -> str:
    """The hosts reserved, the hosts needed, and how the backtest went."""
    rule, reserved = baseline(plan)
    hosts, horizon = plan["hosts"], format_duration(plan["horizon_s"])
    today = f"By {rule} this fleet takes {counted(reserved)}. " if reserved else ""
    if plan["risk"] is None:
        needed = f"This plan has the least overload found on {counted(hosts)}."
    else:
        verb = "is enough" if hosts == 1 else "are enough"
        verb = verb.replace("enough", "needed") if hosts > (reserved or hosts) else verb
        needed = (
            f"{counted(hosts)} {verb} for the next {horizon} at {format_share(plan['risk'])} risk."
        )
    if plan["overload"] is None:
        return f"{today}{needed} There is no backtest."
    overload = f"{format_share(plan['overload'])} overload" if plan["overload"] else "no overload"
    if plan["turned_away"]:
        overload += f", and turned away {format_share(plan['turned_away'])} of the new workloads"
    return f"{today}{needed} In its backtest the plan had {overload}."


def headline(plan: Row) -> str:
    """The answer for a reader who has not met its terms."""
    rule, reserved = baseline(plan)
    hosts, horizon = plan["hosts"], format_duration(plan["horizon_s"])
    enough = f"{counted(hosts)} {'is' if hosts == 1 else 'are'} enough"
    if plan["risk"] is None:
        needed = f"This plan makes the best of {counted(hosts)} for the next {horizon}"
    elif plan["overload"] is None:
        return f"{enough} for the use seen so far, but the history does not allow a test."
    elif missed(plan):
        needed = f"{counted(hosts)} should be just enough for the next {horizon}"
    else:
        needed = f"{enough} for the next {horizon}"
    if not reserved or reserved == hosts:
        return f"{needed}."
    given = "all that it requests today" if rule == "request" else "room for its peak"
    return f"{needed}, against {reserved:,} if each workload gets {given}."


def trust(plan: Row) -> Iterator[str]:
    """How the backtest went, in plain words."""
    if plan["overload"] is None:
        yield (
            "Not tested. That takes more than three days of history, with workloads that fitted "
            "these hosts then."
        )
        return
    risk, days = plan["risk"], format_duration(plan["backtest_s"])
    outcome = "" if not risk else ", and it missed" if missed(plan) else ", and it held"
    short = f"{format_share(plan['overload'])} of the time" if plan["overload"] else "at no time"
    yield (
        f"Tested{outcome}. A plan made the same way {days} earlier was run against what really "
        f"followed. Its {counted(plan['backtest_hosts'])} ran short of CPU {short}."
        f"{newcomers(plan)}"
    )
    if risk:
        allowed = format_duration(risk * plan["horizon_s"])
        yield (
            f"The accepted risk is {format_share(risk)} of the time, or {allowed} for each host in "
            f"{format_duration(plan['horizon_s'])}. Work slows down during such overload."
        )
    if plan["memory_overload"]:
        yield f"Memory ran short {format_share(plan['memory_overload'])} of the time."
    if missed(plan):
        yield _lesson(plan)
    yield "A test cannot show a change that the history does not contain."


def host_size(plan: Row) -> str:
    size = plan["host_size"]
    return {
        "assumed": f"Hosts are assumed to have {size}. Give yours with `--host` or a hosts table.",
        "table": f"Hosts, from your hosts table: {size}.",
        "given": f"Hosts: {size}.",
    }[plan["host_source"]]


def risk_in_hours(plan: Row) -> str:
    risk, horizon_s = plan["risk"], plan["horizon_s"]
    return (
        "Overload is the share of host time in which CPU demand exceeds capacity: a risk of "
        f"{format_share(risk)} allows {format_duration(risk * horizon_s)} per host in "
        f"{format_duration(horizon_s)}."
    )


def backtest(plan: Row) -> str:
    hosts = counted(plan["backtest_hosts"], "working host" if plan["spare_hosts"] else "host")
    earlier = format_duration(plan["backtest_s"])
    made = f"Made the same way {earlier} earlier, the plan took {hosts}.{newcomers(plan)}"
    short = plan["memory_overload"]
    memory = f" Memory ran short in {format_share(short)} of host time." if short else ""
    if not plan["overload"]:
        return f"{made} None was overloaded in the time that followed.{memory}"
    hours = plan["overload"] * plan["backtest_s"] / HOUR
    return (
        f"{made} In the time that followed, overload was {format_share(plan['overload'])} "
        f"({hours:.2g} h per host), and {format_share(plan['worst_host_overload'])} on the worst "
        f"host. The longest episode lasted {format_duration(plan['longest_episode_s'])}, and "
        f"{format_share(plan['unserved'])} of demand went unserved.{memory}"
    )


def limits(plan: Row) -> Iterator[str]:
    yield BINDING[plan["binding"]]
    if spares := plan["spare_hosts"]:
        yield f"The count includes {counted(spares, 'spare')}, empty until a host fails."
    if plan["hosts_today"]:
        moves = "" if plan["moves"] is None else f", and the plan moves {plan['moves']:,}"
        yield f"Today the workloads run on {counted(plan['hosts_today'])}{moves}."
    if (cost := plan["cost"]) and (reserved := plan["cost_by_request"]):
        yield f"The hosts cost {cost:,.10g}, against {reserved:,.10g} by request."


def details(plan: Row) -> list[str]:
    """Paragraphs that back the answer up."""
    return [
        *([risk_in_hours(plan)] if plan["risk"] else []),
        *([] if plan["overload"] is None else [backtest(plan)]),
        " ".join(limits(plan)),
    ]


def missed(plan: Row) -> bool:
    return (
        bool(plan["risk"]) and max(plan["overload"] or 0, plan["turned_away"] or 0) > plan["risk"]
    )


def newcomers(plan: Row) -> str:
    """What became of the workloads that the backtested plan did not know."""
    if not plan["newcomers"]:
        return ""
    text = f" {counted(plan['newcomers'], 'workload')} that it did not know arrived meanwhile"
    if not plan["turned_away"]:
        return f"{text}, and each found a host."
    return f"{text}, and {format_share(plan['turned_away'])} of them found no host with room."


def _lesson(plan: Row) -> str:
    """How today's plan differs from a backtested one that went over the risk."""
    more = plan["cpu"] / plan["backtest_cpu"] - 1 if plan["cpu"] else 0
    size = f"has {format_share(more)} more CPU than that plan had, and " if more > 0.005 else ""
    margin = format_share(plan["margin"] - 1)
    on_top = f", with a margin of {margin} on top of them" if plan["margin"] > 1 else ""
    return f"Today's plan {size}allows for those days{on_top}."


def cautions(plan: Row) -> Iterator[str]:
    """What changes the meaning of the answer, and so must stand beside it."""
    if plan["hosts_to_add"]:
        yield (
            f"The hosts in your table are too few. The plan adds {counted(plan['hosts_to_add'])} "
            "of the same kinds."
        )
    if plan["unplaced"]:
        yield (
            f"The count leaves out {counted(plan['unplaced'], 'workload')} that no host can take; "
            "the placement gives the reasons."
        )
    if plan["rule_won"]:
        yield (
            f"Packing by {RULES[plan['policy']]} did better here than the default policy, so the "
            "plan uses that rule."
        )


def warnings(plan: Row) -> list[str]:
    lesson = [f"The backtest went over the risk. {_lesson(plan)} {HEDGE}"] if missed(plan) else []
    return [*lesson, *cautions(plan), *(plan["notes"] or "").splitlines()]


def faults(plan: Row, risk: float, expected: float) -> Iterator[str]:
    """What fails `--check`. On a fixed count, the `expected` overload counts too."""
    allowed = f"against a risk of {format_share(risk)}"
    if (plan["overload"] or 0) > risk:
        yield f"the backtest had {format_share(plan['overload'])} overload, {allowed}"
    elif plan["risk"] is None and expected > risk:
        yield f"the history gives {format_share(expected)} overload on these hosts, {allowed}"
    if (plan["turned_away"] or 0) > risk:
        yield f"the backtest turned away {format_share(plan['turned_away'])} of the newcomers"
    if (plan["memory_overload"] or 0) > risk:
        yield f"the backtest lacked memory {format_share(plan['memory_overload'])} of the time"
    if plan["unplaced"]:
        yield f"no host can take {counted(plan['unplaced'], 'workload')}"
    if plan["hosts_to_add"]:
        yield f"today's hosts are too few: it takes {plan['hosts_to_add']:,} more"


def by_pool(pools: Sequence[Row], horizon_s: int) -> Iterator[str]:
    for pool in pools:
        today = "" if pool["hosts_today"] is None else f" ({pool['hosts_today']:,} today)"
        parts = [f"Pool {pool['pool']}: {counted(pool['hosts'])}{today}."] * (len(pools) > 1)
        if pool["max_nodes"]:
            parts.append(
                f"With a node autoscaler, set a minimum of {pool['min_nodes']:,} and a maximum of "
                f"{pool['max_nodes']:,}, and expect {pool['node_hours']:,.0f} node-hours in "
                f"{format_duration(horizon_s)}, against {pool['hosts'] * horizon_s / HOUR:,.0f} "
                "on fixed hosts."
            )
        yield from filter(None, [" ".join(parts)])
