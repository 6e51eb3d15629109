"""The arrival models, in words."""

from collections.abc import Iterator, Sequence

import polars as pl

from slackwater.features.arrivals.targets import LIFETIME, TARGETS, WAIT, Target
from slackwater.predictors.arrivals.backtest import PREFIXES
from slackwater.predictors.arrivals.training import LEARNED

RULES = {
    "last-similar": "repeating the last similar workload",
    "majority": "always naming the commonest range",
    "user-estimate": "the user's own limit",
    "paper": "a model on Resource Central's features",
    "as-long-again": "as long again as it has run",
}
NOUNS = {LIFETIME.name: "run time", WAIT.name: "wait"}
# Two measures of a predicted duration, which can disagree: a rule is often exact and often far off.
FACTORS = {"mean_factor": "on average", "typical_factor": "for the typical job"}


def baseline_in_use(targets: Sequence[str]) -> str:
    """For the targets of a bundle that its learned models do not answer."""
    return (
        f"For {', '.join(targets)} it repeats the last similar workload, "
        "since no backtest showed a model to do better."
    )


def backtest_lines(scores: pl.DataFrame) -> Iterator[str]:
    """Every target's backtest against its strongest baseline, from the arrivals' `scores`."""
    for name in scores["target"].unique(maintain_order=True):
        own, target = scores.filter(target=name), TARGETS[name]
        yield accuracy(own, target)
        yield from (f"  {sentence}" for sentence in durations(own, target))


def accuracy(scores: pl.DataFrame, target: Target) -> str:
    """From one target's scores. A baseline that answered only some of the cases is no rival."""
    rows = scores.filter(slice="all", metric="accuracy")
    ours, cases = rows.filter(model=LEARNED)["value", "count"].row(0)
    found = dict(rows.filter(count=cases)["model", "value"].rows())
    # Of equals, the simplest is named.
    rivals = [model for model in reversed(PREFIXES) if model != LEARNED and model in found]
    best = max(rivals, key=found.__getitem__)
    said, theirs = f"{ours:.1%}", f"{found[best]:.1%}"
    verdict = "against" if ours > found[best] else "which is worse than"
    return (
        f"{target.title}: the right one of {len(target.buckets)} ranges for {said} of the newest "
        f"{cases:,} workloads, {'which is no better than' if said == theirs else verdict} {theirs} "
        f"for {RULES[best]}, the strongest baseline."
    )


def durations(scores: pl.DataFrame, target: Target) -> Iterator[str]:
    """How far off the median is, at submission and later, and wherever a rule does better."""
    if target.name not in NOUNS:
        return
    if compared := _compare(scores.filter(slice="all")):
        yield f"The predicted {NOUNS[target.name]} is off by {compared}."
    limited = scores.filter(pl.col("slice").str.ends_with("with a limit"))
    ages = [part for part in limited["slice"].unique(maintain_order=True) if part.startswith("age")]
    lost = [part for part in ages if not wins(limited.filter(slice=part))]
    if ages and not lost:
        yield "The time left to a running job is predicted better than by the user's own limit."
    for part in lost:
        age = part.removeprefix("age ").removesuffix(" with a limit")
        yield f"The time left after {age} is off by {_compare(limited.filter(slice=part))}."


def _contests(scores: pl.DataFrame) -> Iterator[tuple[str, float, str, float]]:
    """For each measure: its words, our factor, and the best rule with its factor."""
    for metric, words in FACTORS.items():
        found = dict(scores.filter(metric=metric)["model", "value"].rows())
        if (ours := found.pop(LEARNED, None)) is not None and found:
            best = min(found, key=found.__getitem__)
            yield words, round(ours, 2), best, round(found[best], 2)


def wins(scores: pl.DataFrame) -> bool:
    """Whether, on one slice, the model's durations beat every rule's by both measures."""
    return all(ours < theirs for _, ours, _, theirs in _contests(scores))


def _compare(scores: pl.DataFrame) -> str:
    parts, named = [], None
    for words, ours, rule, theirs in _contests(scores):
        verdict = "against" if ours < theirs else "worse than" if ours > theirs else "the same as"
        whose = "" if rule == named else f" for {RULES[rule]}"
        parts.append(f"{ours:.2f}x {words} ({verdict} {theirs:.2f}x{whose})")
        named = rule
    return " and ".join(parts)
