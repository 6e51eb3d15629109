"""What replays of a trace under each policy showed."""

from slackwater.core.schema import Column, Table

FIGURES = (
    Column("utilization", "float", "CPU served, over all hosts' cores", "share"),
    Column("overload", "float", "Host time in which demand exceeded capacity", "share"),
    Column("unserved", "float", "Demand above capacity, or of services turned away", "share"),
    Column("wait_s", "float", "Mean time from submission to start", "s"),
    Column("turnaround_s", "float", "Mean time from submission to end", "s"),
    Column("slowdown", "float", "Mean turnaround over run time, the latter at least 10 s"),
    Column("targets_met", "float", "Jobs with a target that kept to it, waits included", "share"),
    Column("wait_p95_s", "float", "95th percentile of the waits", "s"),
    Column("wait_max_s", "float", "The longest wait", "s"),
    Column("turnaround_p50_s", "float", "Median turnaround", "s"),
    Column("utilization_in_use", "float", "CPU served, over the cores of hosts in use", "share"),
    Column("hosts_in_use", "float", "Mean number of hosts that held a workload"),
    Column("empty_hosts", "float", "Host time without any workload", "share"),
    Column("placement_failures", "float", "Workloads forced past the policy's limit, or unplaced"),
    Column("unplaced", "float", "Workloads that never ran to their end"),
    Column("gpu_utilization", "float", "GPUs held by workloads, over all hosts' GPUs", "share"),
    Column("resizes", "float", "Times that a running job gained or lost components"),
    Column("moves", "float", "Times that a running job moved to other hosts"),
    Column("violation_rate", "float", "Predicted host peaks below the next day's peak", "share"),
    Column("violation_severity", "float", "Mean shortfall of the predicted peak", "share"),
    Column("savings", "float", "Requests that the predicted peak frees", "share"),
)
WITH_INTERVALS = (
    *("utilization", "overload", "unserved", "wait_s", "wait_p95_s", "turnaround_s"),
    *("slowdown", "targets_met", "hosts_in_use"),
)
HIGHER_IS_BETTER = ("targets_met",)
AS_RECORDED = "as recorded"
RECORDED = ("wait_s", "wait_p95_s", "slowdown")
_AGAINST = {
    "recorded": "the trace's",
    "baseline": "that of `baseline`",
    "unchanged": "the same policy's without the added hosts or load",
}

_POLICY = Column("policy", "text", "Order, sizing and placement, as named")
_PART = Column("part", "text", "What was replayed: all, services, jobs or measured")
_LOAD = Column("load", "float", "Load factor; 1 is the trace as recorded")
_KIND = Column("kind", "text", "replay; recorded, the trace itself; or unchanged, beside a what-if")

EVALUATIONS = Table(
    "evaluations",
    "Each policy's figures, as means over the seeds.",
    ("part", "policy", "load"),
    (
        _POLICY,
        *FIGURES,
        _PART,
        _LOAD,
        Column("family", "text", "The policy, whichever predictions it had"),
        Column("predictions", "text", "none, ours, or perfect: a limit that no scheduler reaches"),
        Column("seeds", "int", "Replays behind the figures"),
        Column("rank", "int", "1 is best; policies that cannot be told apart share a rank"),
        Column("ranked_by", "text", "The figure that decides the rank"),
        Column("recorded_wait_s", "float", "Mean wait of the same jobs in the trace", "s"),
        Column("recorded_wait_p95_s", "float", "95th percentile of those waits", "s"),
        Column("recorded_slowdown", "float", "Mean bounded slowdown of the same jobs in the trace"),
        *(
            Column(f"{name}_{end}", "float", f"The {end} end of the 95% interval of {name}")
            for name in WITH_INTERVALS
            for end in ("low", "high")
        ),
        _KIND,
        Column("hosts", "int", "Hosts in the replay"),
        Column("cores", "float", "CPU of all those hosts", "cores"),
        Column("stretches", "int", "Separate stretches of the trace behind the vs_ columns"),
        Column("baseline", "text", "The policy that stands for today's scheduler"),
        Column("baseline_basis", "text", "site (its slurm.conf), closest to the record, or first"),
        Column("recorded_gap", "float", "Factor by which a stretch typically misses the record"),
        *(
            column
            for name, other in _AGAINST.items()
            for column in (
                Column(f"vs_{name}", "float", f"Slowdown over {other}, in a typical stretch"),
                Column(f"vs_{name}_low", "float", f"The low end of the 95% interval of vs_{name}"),
                Column(f"vs_{name}_high", "float", "The high end of that interval"),
            )
        ),
        Column("advised", "bool", "It clearly beats both the record and the baseline"),
        Column("slurm_conf", "text", "The lines that make Slurm schedule like this"),
    ),
)

EVALUATION_BASELINES = Table(
    "evaluation_baselines",
    "What replays are held against: the jobs as recorded, and a what-if's replays without it.",
    ("part", "kind", "policy"),
    EVALUATIONS.columns,
)

EVALUATION_STRETCHES = Table(
    "evaluation_stretches",
    "Each queue's figures in separate stretches of the trace, as means over the seeds.",
    ("part", "kind", "policy", "load", "stretch", "queue"),
    (
        _POLICY,
        _PART,
        _KIND,
        _LOAD,
        Column("stretch", "int", "Its number, the earliest first"),
        Column("queue", "text", "The jobs' `allowed`, such as a partition; empty for any host"),
        Column("jobs", "int", "Scored jobs that were submitted in it"),
        *(figure for figure in FIGURES if figure.name in ("wait_s", "slowdown")),
    ),
)

EVALUATION_SEEDS = Table(
    "evaluation_seeds",
    "The figures of every single replay.",
    ("part", "policy", "load", "seed"),
    (_POLICY, _PART, _LOAD, Column("seed", "int", "0 keeps the recorded arrival times"), *FIGURES),
)

EVALUATION_TIMELINES = Table(
    "evaluation_timelines",
    "The course of each policy's first replay.",
    ("part", "policy", "load", "elapsed_s"),
    (
        _POLICY,
        _PART,
        _LOAD,
        Column("elapsed_s", "float", "Time since scoring began", "s"),
        Column("utilization", "float", "CPU served, over all hosts' cores", "share"),
        Column("overload", "float", "Hosts whose demand exceeded capacity", "share"),
        Column("hosts_in_use", "float", "Hosts that held a workload"),
        Column("queued", "float", "Jobs waiting"),
    ),
)

EVALUATION_NOTES = Table(
    "evaluation_notes",
    "How each replay was set up: the split, the warm-up, the hosts and what was left out.",
    (),
    (_PART, Column("note", "text", "One sentence")),
)
