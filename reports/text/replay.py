"""How a replay was set up, in sentences."""

from collections.abc import Callable, Iterable
from string import Formatter
from typing import Any

from slackwater.core.units import counted, format_duration, format_share
from slackwater.placement.evaluation.notes import Note

SENTENCES = {
    "skipped": "{reason}",
    "split readings": (
        "The last {replayed_s:duration} are replayed, and policies learn from the "
        "{learned_s:duration} of readings before."
    ),
    "split jobs": "The first {count:,} of {jobs:,} jobs only train the predictor.",
    "no starts": (
        "The jobs have no `started`, so each is assumed to have run from its submission to its "
        "end, and any wait that it had counts as run time."
    ),
    "no waits": "Every job started when it was submitted, so the trace records no waits.",
    "overfull": (
        "As recorded, jobs held up to {times:.2f} times these hosts' {resource} at once, so hosts "
        "are missing or the cluster overcommits, and replayed waits will be too long."
    ),
    "queues": "The jobs wait in {count:,} queues, one for each set of hosts that they may use.",
    "gangs": "Jobs too large for one host, which run as gangs on the fewest: {count:,}.",
    "added hosts": "The what-if takes it to {cores:,.6g} cores{gpus:gpus} on {count:hosts}.",
    "unpaired": "Jobs left out because they cannot run without the change: {count:,}.",
    "scale model": (
        "To be quick, the survey runs on a model of 1/{times:,} the size: {hosts:hosts}, and "
        "that share of each job's components, which leaves {jobs:,} scored jobs. Name policies "
        "to replay the whole."
    ),
    "costs": (
        "A job stands still for {resize_s:duration} when it is resized, and for "
        "{move_s:duration} when it moves."
    ),
    "no qos": (
        "slurm.conf does not hold the priorities of QOSes, so they are equal unless a policy "
        "gives them, as in slurm:QOS=high=10|normal=1."
    ),
    "options left out": "Of slurm.conf, the replay does not follow {names:types}.",
    "never ran": "Jobs left out because they never ran: {count:,}.",
    "ended before": "Workloads left out because they ran only before that: {count:,}.",
    "services misfit": "Services left out because they fit on no host: {count:,}.",
    "jobs misfit": "Jobs left out because they fit nowhere: {count:,}.",
    "pooled": (
        "The cluster is one pooled machine with {cores:,.6g} cores{gpus:gpus}, {given:source}."
    ),
    "hosts": "The cluster has {count:,} hosts with {cores:,.6g} cores{gpus:gpus}, {given:source}.",
    "enough hosts": "{count:,} hosts of {size}{assumed:assumed}{binding:binding}.",
    "no labels": "The hosts have no labels, so `allowed` is ignored.",
    "sample": "A sample of {services:,} services runs on {hosts:,} of those hosts.",
    "services": "{running:,} services arrive at the start in a seeded order, and {later:,} later.",
    "jobs": (
        "{scored:,} jobs are scored, after a warm-up of {unscored:,}, of which {carried:,} were "
        "already running or queued."
    ),
    "shipped weights": "DeepPlace was trained on this period, so its shipped weights stand in.",
    "too new": "No workload has three days of history, so all count in full.",
    "no labels to learn": "No workload ended before the replay, so what users declare stands.",
    "roomy": (
        "CPU is not scarce on these hosts, so they are also replayed at {load:.1f} times the load, "
        "where it is."
    ),
    "quiet": (
        "The jobs ask for only {offered:share} of the cluster, too little to tell policies apart, "
        "so they arrive {load:.1f} times as fast as recorded."
    ),
    "sped up": (
        "The jobs ask for only {offered:share} of the cluster, so they arrive {load:,} times as "
        "fast as recorded."
    ),
    "fewer hosts": "The jobs could not fill all {count:,} hosts.",
    "synthetic tenants": (
        "Tenants are synthetic: jobs with equal requests and constraints form one."
    ),
    "synthetic arrivals": (
        "Arrivals and targets are synthetic; speeds are measured. {jobs:,} jobs run {programs} "
        "programs that the models never saw, each known from {probes} probes on each axis."
    ),
    "machines": (
        "{each} hosts of each machine type ({types:types}), each with room for {room:jobs}."
    ),
    "load": "These figures are at load {load:g}.",
}
BINDING = {
    "cpu": "the 99th percentile of past CPU demand",
    "memory": "memory",
    "workloads": "the number of workloads",
}
_FORMATS: dict[str, Callable[[Any], str]] = {
    "duration": format_duration,
    "share": format_share,
    "jobs": lambda count: counted(count, "job"),
    "hosts": counted,
    "gpus": lambda count: f" and {count:,.6g} GPUs" if count else "",
    "types": lambda names: ", ".join(names) or "only one",
    "source": lambda given: "as given" if given else "from the trace",
    "assumed": lambda assumed: " (an assumed size; set one with --host)" * assumed,
    "binding": lambda binding: f": just enough for {BINDING[binding]}" if binding else "",
}


class _Formatter(Formatter):
    def format_field(self, value: Any, spec: str) -> str:
        return _FORMATS[spec](value) if spec in _FORMATS else format(value, spec)


def sentences(notes: Iterable[Note]) -> list[str]:
    """Without repeats."""
    said = (_Formatter().format(SENTENCES[kind], **dict(facts)) for kind, facts in notes)
    return list(dict.fromkeys(said))
