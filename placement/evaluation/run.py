"""An evaluation from start to end: the named policies, or else a survey."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slackwater.bundle.as_of import Bundle, TraceInputs
from slackwater.core.errors import InputError, NotApplicable
from slackwater.core.settings.evaluate import EvaluateSettings, Part
from slackwater.placement.cluster.hosts import Hosts
from slackwater.placement.cluster.job import SLOTS
from slackwater.placement.evaluation import default_suite
from slackwater.placement.evaluation.advice import SITE_POLICY, judged
from slackwater.placement.evaluation.compare import Comparison, compare, with_bounds
from slackwater.placement.evaluation.experiment import Experiment
from slackwater.placement.evaluation.measured_experiment import MeasuredExperiment
from slackwater.placement.evaluation.notes import Note, note
from slackwater.placement.evaluation.stretches import MIN_STRETCHES
from slackwater.placement.evaluation.trace_experiment import TraceExperiment
from slackwater.placement.policies.policy import Policy

SEEDS = 5


@dataclass(frozen=True)
class Evaluation:
    comparisons: list[Comparison]
    notes: dict[Part, list[Note]]


def evaluate(bundle: Bundle, settings: EvaluateSettings) -> Evaluation:
    if not settings.policy:
        return _survey(bundle, settings)
    experiment = _experiment(bundle, settings, settings.part or _part_for(bundle.inputs, settings))
    unchanged = _unchanged(bundle, experiment)
    loads = settings.load or (1.0,)
    comparison = _compared(experiment, unchanged, settings.policy, settings.seeds or SEEDS, loads)
    return Evaluation([comparison], {experiment.part: experiment.notes})


def _unchanged(bundle: Bundle, experiment: Experiment, shrink: int = 1) -> Experiment | None:
    """The same replay on today's hosts, if this one is a what-if: of other hosts, or more load."""
    settings, has_jobs = experiment.settings, experiment.headline == "slowdown"
    if not isinstance(experiment, TraceExperiment):
        return None
    usual: dict[str, object] = {"add_hosts": ()} if settings.add_hosts else {}
    if not usual and has_jobs and len(bundle.inputs.hosts):
        listed = Hosts.from_table(bundle.inputs.hosts).capacity[:, :SLOTS].sum(axis=0)
        given = experiment.full_size.capacity[:, :SLOTS].sum(axis=0)
        stated = np.isfinite(listed + given)
        if (settings.host or settings.hosts) and not np.allclose(listed[stated], given[stated]):
            usual = {"host": (), "hosts": None}
    if not usual:
        return experiment if has_jobs and set(settings.load) - {1} else None
    try:
        other = TraceExperiment(bundle, settings.model_copy(update=usual), experiment.part)
        other.shrink(shrink)
    except InputError:
        if settings.add_hosts:
            raise
        return None  # the trace's hosts cannot be those that ran these jobs
    experiment.pair_with(other)
    return other


def _compared(
    experiment: Experiment,
    unchanged: Experiment | None,
    policies: Sequence[str],
    seeds: int,
    loads: Sequence[float],
) -> Comparison:
    policies = [*[SITE_POLICY] * (experiment.site is not None), *policies]
    policies = with_bounds(policies) if experiment.settings.bounds else policies
    comparison = compare(experiment, policies, seeds, loads)
    if unchanged is experiment and 1 in loads:
        return judged(comparison, experiment, comparison)
    before = compare(unchanged, policies, seeds) if unchanged else None
    return judged(comparison, experiment, before)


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
            shrink = experiment.shrink() if isinstance(experiment, TraceExperiment) else 1
            unchanged = _unchanged(bundle, experiment, shrink)
        except (NotApplicable, InputError) as reason:  # the other parts may still have an answer
            notes[part] = [note("skipped", reason=str(reason))]
            reasons[str(reason)] = None
            continue
        comparisons.append(_surveyed(experiment, unchanged, shared))
        notes[part] = experiment.notes
    if not comparisons:
        raise NotApplicable("; ".join(reasons) or "a replay needs readings, jobs or measurements")
    return Evaluation(comparisons, notes)


def _surveyed(experiment: Experiment, unchanged: Experiment | None, shared: bool) -> Comparison:
    scenario, settings = experiment.scenario(), experiment.settings
    policies = default_suite.policies_for(experiment.part, scenario, shared)
    seeds = default_suite.SHARED_SEEDS if shared else default_suite.SEEDS[experiment.part]
    if (
        experiment.part == "jobs"
        and scenario.jobs["stretch"].drop_nulls().n_unique() < MIN_STRETCHES
    ):
        seeds = default_suite.SHARED_SEEDS  # which rank the policies in place of stretches
    loads = settings.load or (
        (1.0,) if unchanged else default_suite.loads_for(experiment, scenario)
    )
    return _compared(experiment, unchanged, policies, settings.seeds or seeds, loads)
