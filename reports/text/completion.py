"""Completed matrices and allocations, in words."""

from typing import Any

import polars as pl

from slackwater.core.rates import names_a_rate
from slackwater.core.units import counted, format_share
from slackwater.predictors.completion.performance import Allocation


def what_was_inferred(cells: pl.DataFrame) -> str:
    """From the completed cells of one axis."""
    inferred = cells.filter(measured=False)
    models = ", ".join(inferred["model"].unique().sort())
    text = f"{cells['axis'][0]}: {len(cells) - len(inferred):,} of {len(cells):,} cells measured"
    text += f", the rest inferred chiefly by {models}." if models else "."
    if fallbacks := inferred["fallback"].sum():
        text += f" {fallbacks:,} are fallbacks, for workloads with no measurement here."
    if not inferred["calibrated"].all():
        text += " There are too few measurements to test the intervals."
    return text


def whether_more_pays(advice: pl.DataFrame) -> str:
    """From the advised cells of one axis."""
    error, paying = advice["error"], int(advice["pays"].sum())
    now = format_share(error[0])
    text = f"{advice['axis'][0]}: the unmeasured cells are expected to be {now} off."
    if not paying:
        return f"{text} More runs would not pay."
    if paying == len(advice):
        return f"{text} More runs would pay; measure {counted(paying, 'cell')} and ask again."
    return (
        f"{text} Measuring the first {counted(paying, 'cell')} should bring that to "
        f"{format_share(error[paying])}, and more would not pay."
    )


def worth_measuring(best: dict[str, Any]) -> str:
    """From the first row that `allocate` gives, if it has a `next_probe`."""
    setting, saving = best["next_probe"], best["next_saving"]
    if saving is None:
        return f"Measure it in the setting {setting} next."
    return f"A probe in the setting {setting} could save about {saving:.0%} of the cost."


def best_configuration(best: dict[str, Any]) -> str:
    """From the first row that `allocate` gives."""
    verb = "reach" if names_a_rate(best["unit"]) else "take"
    unit = f" {best['unit']}" if best["unit"] else ""
    target = f"the target of {best['target']:g}{unit}"
    choice = (
        f"{best['nodes']} x {best['machine'] or 'node'}, expected to {verb} "
        f"{best['value']:.4g}{unit}, with a {best['chance']:.0%} chance of meeting"
    )
    fails = best["cannot_run"]
    risk = f" That allows for a {fails:.0%} chance that it does not run." if fails >= 0.01 else ""
    if best["meets"]:
        return f"Use {choice} {target}.{risk}"
    return f"No configuration is sure enough to meet {target}. The nearest is {choice} it.{risk}"


def assumptions(allocation: Allocation, priced: bool) -> str | None:
    notes = {
        "No prices are given for these machines, so cost counts nodes and sizes.": not priced,
        f"Left out for lack of a price: {', '.join(allocation.unpriced[:8])}.": allocation.unpriced,
        "This is a fallback: a measurement that it needs is missing.": allocation.fallback,
        "Too few workloads are measured to test the confidence.": not allocation.calibrated,
    }
    return " ".join(text for text, applies in notes.items() if applies) or None
