"""An evaluation from start to end: the named policies, or else a survey."""

from dataclasses import dataclass

from slackwater.bundle.as_of import Bundle, TraceInputs
from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.settings.evaluate import EvaluateSettings, Part
from slackwater.placement.evaluation import default_suite
from slackwater.placement.evaluation.compare import Comparison, compare, with_bounds
from slackwater.placement.evaluation.experiment import Experiment
from slackwater.placement.evaluation.measured_experiment import MeasuredExperiment
from slackwater.placement.evaluation.notes import Note, note
from slackwater.placement.evaluation.trace_experiment import TraceExperiment
from slackwater.placement.policies.policy import Policy
from slackwater.placement.replay.simulation_input import SimulationInput

SEEDS = 5


@dataclass(frozen=True)
class Evaluation:
    comparisons: list[Comparison]
    notes: dict[Part, list[Note]]


def evaluate(bundle: Bundle, settings: EvaluateSettings) -> Evaluation:
    if not settings.policy:
        return _survey(bundle, settings)
    experiment = _experiment(bundle, settings, settings.part or _part_for(bundle.inputs, settings))
    policies = with_bounds(settings.policy) if settings.bounds else settings.policy
    comparison = compare(experiment, policies, settings.seeds or SEEDS, settings.load or (1.0,))
    return Evaluation([comparison], {experiment.part: experiment.notes})


def _experiment(bundle: Bundle, settings: EvaluateSettings, part: Part) -> Experiment:
    if part == "measured":
        return MeasuredExperiment(bundle, settings)
    return TraceExperiment(bundle, settings, part)


def _part_for(inputs: TraceInputs, settings: EvaluateSettings) -> Part:
    """The whole trace, unless a policy works to performance targets and its jobs have none."""
    policies = [Policy.parse(name) for name in settings.policy]
    if any(choice.needs_targets for policy in policies for choice in policy.plugins):
        return "all" if inputs.jobs["target"].is_not_null().any() else "measured"
    parts = _parts(inputs)
    return "all" if "all" in parts or not parts else parts[0]


def _parts(inputs: TraceInputs) -> list[Part]:
    with_readings = inputs.fleet.names.tolist() if inputs.fleet else []
    jobs = (~inputs.jobs["workload"].is_in(with_readings)).any()
    found: dict[Part, object] = {
        "services": with_readings,
        "jobs": jobs,
        "all": with_readings and jobs,
        "measured": len(inputs.measurements),
    }
    return [part for part, present in found.items() if present]


def _survey(bundle: Bundle, settings: EvaluateSettings) -> Evaluation:
    inputs = bundle.inputs
    parts = [settings.part] if settings.part else _parts(inputs)
    comparisons, notes, shared = [], {}, len(parts) > 2
    reasons: dict[str, None] = {}
    for part in parts:
        limit = (default_suite.SHARED_LIMITS if shared else default_suite.LIMITS)[part]
        limited = settings.model_copy(update={"limit": settings.limit or limit})
        if part == "services" and not settings.host and len(inputs.hosts):
            # On a roomy cluster no policy does harm, so the survey takes just enough hosts.
            limited = limited.model_copy(update={"host": (default_suite.usual_host(inputs.hosts),)})
        try:
            experiment = _experiment(bundle, limited, part)
            scenario = experiment.scenario()
            default_suite.refuse_too_large(scenario)
        except (NotApplicable, InputError) as reason:  # the other parts may still have an answer
            notes[part] = [note("skipped", reason=str(reason))]
            reasons[str(reason)] = None
            continue
        comparisons.append(_surveyed(experiment, scenario, settings, shared))
        notes[part] = experiment.notes
    if not comparisons:
        raise NotApplicable("; ".join(reasons) or "a replay needs readings, jobs or measurements")
    return Evaluation(comparisons, notes)


def _surveyed(
    experiment: Experiment, scenario: SimulationInput, settings: EvaluateSettings, shared: bool
) -> Comparison:
    policies = default_suite.policies_for(experiment.part, scenario, shared)
    seeds = default_suite.SHARED_SEEDS if shared else default_suite.SEEDS[experiment.part]
    loads = settings.load or default_suite.loads_for(experiment, scenario)
    policies = with_bounds(policies) if settings.bounds else policies
    return compare(experiment, policies, settings.seeds or seeds, loads)
