"""An evaluation from start to end: the named policies, or else a survey."""

from dataclasses import dataclass

import polars as pl

from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.settings.evaluate import EvaluateSettings, Part
from slackwater.core.tables.evaluations import EVALUATION_NOTES
from slackwater.placement.evaluation import survey
from slackwater.placement.evaluation.compare import Comparison, compare, with_bounds
from slackwater.placement.evaluation.measured_study import MeasuredStudy
from slackwater.placement.evaluation.recording import Recording
from slackwater.placement.evaluation.study import Study
from slackwater.placement.evaluation.trace_study import TraceStudy
from slackwater.placement.policies.policy import Policy
from slackwater.placement.replay.scenario import Scenario
from slackwater.predictors.completion.matrix import matrices

SEEDS = 5


@dataclass(frozen=True)
class Evaluation:
    comparisons: list[Comparison]
    notes: pl.DataFrame


def evaluate(recording: Recording, settings: EvaluateSettings) -> Evaluation:
    if not settings.policy:
        return _survey(recording, settings)
    study = _study(recording, settings, settings.part or _part_for(recording, settings))
    policies = with_bounds(settings.policy) if settings.bounds else settings.policy
    comparison = compare(study, policies, settings.seeds or SEEDS, settings.load or (1.0,))
    return Evaluation([comparison], _notes({study.part: study.notes}))


def _study(recording: Recording, settings: EvaluateSettings, part: Part) -> Study:
    if part == "measured":
        return MeasuredStudy(matrices(recording.measurements), settings)
    return TraceStudy(recording, settings, part)


def _part_for(recording: Recording, settings: EvaluateSettings) -> Part:
    """The whole trace, unless a policy works to performance targets and its jobs have none."""
    policies = [Policy.parse(name) for name in settings.policy]
    if any(choice.needs_targets for policy in policies for choice in policy.choices):
        return "all" if recording.jobs["target"].is_not_null().any() else "measured"
    parts = _parts(recording)
    return "all" if "all" in parts or not parts else parts[0]


def _parts(recording: Recording) -> list[Part]:
    with_readings = recording.fleet.names.tolist() if recording.fleet else []
    jobs = (~recording.jobs["workload"].is_in(with_readings)).any()
    found: dict[Part, object] = {
        "services": with_readings,
        "jobs": jobs,
        "all": with_readings and jobs,
        "measured": len(recording.measurements),
    }
    return [part for part, present in found.items() if present]


def _survey(recording: Recording, settings: EvaluateSettings) -> Evaluation:
    parts = [settings.part] if settings.part else _parts(recording)
    comparisons, notes, shared = [], {}, len(parts) > 2
    for part in parts:
        limit = (survey.SHARED_LIMITS if shared else survey.LIMITS)[part]
        limited = settings.model_copy(update={"limit": settings.limit or limit})
        if part == "services" and not settings.host and len(recording.hosts):
            # On a roomy cluster no policy does harm, so the survey takes just enough hosts.
            limited = limited.model_copy(update={"host": (survey.usual_host(recording.hosts),)})
        try:
            study = _study(recording, limited, part)
            scenario = study.scenario()
            survey.refuse_too_large(scenario)
        except (NotApplicable, InputError) as reason:  # the other parts may still have an answer
            notes[part] = [str(reason)]
            continue
        comparisons.append(_surveyed(study, scenario, settings, shared))
        notes[part] = study.notes
    if not comparisons:
        reasons = dict.fromkeys(reason for found in notes.values() for reason in found)
        raise NotApplicable("; ".join(reasons) or "a replay needs readings, jobs or measurements")
    return Evaluation(comparisons, _notes(notes))


def _surveyed(
    study: Study, scenario: Scenario, settings: EvaluateSettings, shared: bool
) -> Comparison:
    policies = survey.policies_for(study.part, scenario, shared)
    seeds = survey.SHARED_SEEDS if shared else survey.SEEDS[study.part]
    loads = settings.load or survey.loads_for(study, scenario)
    policies = with_bounds(policies) if settings.bounds else policies
    return compare(study, policies, settings.seeds or seeds, loads)


def _notes(notes: dict[Part, list[str]]) -> pl.DataFrame:
    rows = [(part, note) for part, found in notes.items() for note in dict.fromkeys(found)]
    return pl.DataFrame(rows, EVALUATION_NOTES.schema, orient="row")
