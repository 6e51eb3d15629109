"""How well new workloads are predicted, beside the rules that people use today."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from slackwater.core.backtest.metrics.buckets import accuracy_by_coverage, reliability_curve
from slackwater.core.errors import NotApplicable
from slackwater.core.tables.arrivals import ARRIVAL_PREDICTIONS
from slackwater.core.tables.evaluations import EVALUATIONS
from slackwater.core.tables.scores import SCORES
from slackwater.core.units import format_share
from slackwater.features.arrivals.targets import LIFETIME, TARGETS, WAIT, Target
from slackwater.predictors.arrivals.backtest import PREFIXES
from slackwater.predictors.arrivals.training import BASELINE, LEARNED
from slackwater.reports.data import ReportData
from slackwater.reports.drawing import BLUE, GREY, ORANGE, line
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
from slackwater.reports.text import arrivals as text

MODELS = {
    LEARNED: "Learned model",
    BASELINE: "Last similar workload",
    "paper": "Resource Central's features alone",
    "user-estimate": "User's own estimate",
    "majority": "Commonest bucket",
    "as-long-again": "As long again",
}
OVERALL = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "tenant_accuracy": "Accuracy by tenant",
    "calibration_error": "Calibration error",
}
FACTORS = {"mean_factor": "Off on average (x)", "typical_factor": "Typically off (x)"}
FEWEST_IN_A_POINT = 10


def _value(
    scores: pl.DataFrame, metric: str, model: str = LEARNED, part: str = "all"
) -> float | None:
    return next(iter(scores.filter(model=model, slice=part, metric=metric)["value"]), None)


def _percent(share: float | None) -> str:
    return "none" if share is None else f"{share:.1%}"


def _grid(title: str, caption: str, rows: list[dict], formats: Mapping[str, str] = {}) -> Grid:
    """Numbers are shown as percentages unless `formats` says otherwise."""
    frame = pl.DataFrame(rows)
    shares = {name: ".1%" for name, dtype in frame.schema.items() if dtype == pl.Float64}
    return Grid(title, frame, caption, shares | dict(formats))


def summarise(data: ReportData) -> Summary:
    scores = data.table(SCORES, "arrival_scores")
    target = TARGETS[scores["target"][0]]
    own = scores.filter(target=target.name)
    finding, trust = [text.accuracy(own, target)], list(text.durations(own, target))
    if data.metadata("arrival_models")[target.name] == BASELINE:
        finding.append("The bundle takes the range from the last similar workload.")
    if not text.wins(own.filter(slice="all")):  # a win on ranges must not hide this
        finding.append(trust.pop(0))
    if target != WAIT and len(waits := scores.filter(target=WAIT.name)):
        trust += text.durations(waits, WAIT)
    actions = ["To give a scheduler these predictions, run `slackwater export --out bundle`."]
    try:
        data.table(EVALUATIONS)
    except NotApplicable as reason:
        actions.insert(0, f"Compare policies with `slackwater evaluate --report`; {reason}.")
    trust.append("The model had seen none of the workloads that it was tested on.")
    return Summary(" ".join(finding), actions=actions, trust=trust)


def build(data: ReportData) -> Iterator[Block]:
    scores, predictions = data.table(SCORES, "arrival_scores"), data.table(ARRIVAL_PREDICTIONS)
    trained = data.metadata("arrival_models")
    yield Text(
        "Models were trained on the first 70% of the workloads, calibrated on the next 10%, and "
        "asked about the last 20% at each one's submission. Those that are exported learn from all."
    )
    scored = scores["target"].unique(maintain_order=True).to_list()
    yield _overview(scores, scored, trained)
    if absent := [target.title for name, target in TARGETS.items() if name not in trained]:
        yield Text(
            f"Not predicted: {'; '.join(absent)}. These need workloads' readings, or their "
            "columns started, cpu_mean, cpu_p95 and deployment."
        )
    for name in scored:
        own, target = scores.filter(target=name), TARGETS[name]
        yield Heading(target.title)
        if trained[name] == BASELINE:
            yield Note(
                "The last similar workload beat the model here, so the bundle uses that rule."
            )
        yield Text(" ".join([text.accuracy(own, target), *text.durations(own, target)]))
        yield _headline(own, trained["threshold"])
        yield Fold("Against each rule, by range, and by confidence")
        yield _comparison(own, target)
        yield _by_bucket(own, target)
        yield from _confidence_charts(predictions.filter(target=name), target)
        if target == LIFETIME:
            yield Fold("Time limits and remaining lifetime")
            yield from _durations(own)


def _overview(scores: pl.DataFrame, scored: list[str], trained: Mapping[str, object]) -> Grid:
    rows = [
        {"Prediction": target.title}
        | {MODELS[m]: _value(scores.filter(target=name), "accuracy", m) for m in PREFIXES}
        | {"The bundle uses": MODELS[str(trained[name])] + " (no backtest)" * (name not in scored)}
        for name, target in TARGETS.items()
        if name in trained
    ]
    return _grid(
        "Accuracy", "The share of workloads that were put in the right range, or bucket.", rows
    )


def _headline(scores: pl.DataFrame, threshold: float) -> Figures:
    reliable, right = (_value(scores, metric, part="reliable") for metric in ("share", "accuracy"))
    figures = [
        Figure(f"{scores['count'][0]:,}", "cases scored"),
        Figure(_percent(reliable), f"of answers have {format_share(threshold)} confidence or more"),
        Figure(_percent(right), "of those are right"),
    ]
    if (over := _value(scores, "over_q90")) is not None:
        figures.append(Figure(_percent(over), "pass their predicted ceiling; at most 10% should"))
    return Figures(figures)


def _comparison(scores: pl.DataFrame, target: Target) -> Grid:
    factors = FACTORS if target.kind == "seconds" else {}
    rows = [
        {"Answer from": MODELS[model]}
        | {heading: _value(scores, metric, model) for metric, heading in OVERALL.items()}
        | {heading: _value(scores, metric, model) for metric, heading in factors.items()}
        for model in PREFIXES
        if _value(scores, "accuracy", model) is not None
    ]
    caption = "Macro-F1 weighs every bucket alike, and accuracy by tenant every tenant."
    formats = {"Macro-F1": ".3f"} | dict.fromkeys(factors.values(), ".2f")
    return _grid(f"{target.title}: against the rules", caption, rows, formats)


def _by_bucket(scores: pl.DataFrame, target: Target) -> Grid:
    rows = [
        {
            "Bucket": label,
            "Share of cases": _value(scores, "share", part=label),
            "Precision": _value(scores, "precision", part=label),
            "Recall": _value(scores, "recall", part=label),
            "Last similar: precision": _value(scores, "precision", BASELINE, label),
            "Last similar: recall": _value(scores, "recall", BASELINE, label),
        }
        for label in target.buckets
    ]
    caption = "Precision is how often the answer is right; recall, how much of the bucket is found."
    return _grid(f"{target.title}: by bucket", caption, rows)


def _confidence_charts(predictions: pl.DataFrame, target: Target) -> Iterator[Chart]:
    def right(model: str) -> np.ndarray:
        return (predictions[f"{PREFIXES[model]}bucket"] == predictions["actual_bucket"]).to_numpy()

    coverages = np.linspace(0.05, 1, 20)
    honesty = [line([20, 100], [20, 100], "Perfect", GREY, dash="dot")]
    trade = [line([5, 100], [100 * right(BASELINE).mean()] * 2, MODELS[BASELINE], GREY, dash="dot")]
    for model, colour in (("paper", ORANGE), (LEARNED, BLUE)):
        confidence = predictions[f"{PREFIXES[model]}confidence"].to_numpy()
        if np.isnan(confidence).all():
            continue
        said, found, cases = reliability_curve(right(model), confidence)
        shown = cases >= FEWEST_IN_A_POINT
        curve = line(100 * said[shown], 100 * found[shown], MODELS[model], colour)
        honesty.append(curve | {"mode": "lines+markers"})
        kept = accuracy_by_coverage(right(model), confidence, coverages)
        trade.append(line(100 * coverages, 100 * kept, MODELS[model], colour))
    yield Chart(
        f"{target.title}: calibration",
        "Below the dotted line, answers claim more confidence than they earn.",
        honesty,
        "Confidence (%)",
        "Accuracy (%)",
        height=280,
    )
    yield Chart(
        f"{target.title}: accuracy against coverage",
        "What is gained by acting only on the most confident answers.",
        trade,
        "Answers kept (%)",
        "Accuracy (%)",
        height=280,
    )


def _durations(scores: pl.DataFrame) -> Iterator[Grid]:
    def parts(kind: str) -> list[str]:
        return [
            part for part in scores["slice"].unique(maintain_order=True) if part.startswith(kind)
        ]

    limits = [
        {
            "Stated risk": part.removeprefix("risk "),
            "Would be killed": _value(scores, "killed", part=part),
            "Time asked for, against users' limits": _value(scores, "time_asked", part=part),
        }
        for part in parts("risk ")
    ]
    if limits:
        caption = "Jobs that already die at their own limit are not counted as killed."
        yield _grid("Suggested time limits", caption, limits)
    remaining = [
        {"Age": part.removeprefix("age "), "Answer from": MODELS[model]}
        | {heading: _value(scores, metric, model, part) for metric, heading in FACTORS.items()}
        | {"Exceed q90": _value(scores, "over_q90", model, part)}
        for part in parts("age ")
        for model in (LEARNED, "as-long-again", "user-estimate")
        if _value(scores, "mean_factor", model, part) is not None
    ]
    if remaining:
        caption = "The factor by which the time left is misjudged, for jobs of each age."
        yield _grid(
            "Remaining lifetime", caption, remaining, dict.fromkeys(FACTORS.values(), ".2f")
        )


PAGE = Page("Arrivals", 50, build, summarise)
