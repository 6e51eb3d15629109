"""The tables that readers fill."""

from slackwater.core.schema import Column, Table

WORKLOAD = Column("workload", "text", "Name of the VM, container or job", required=True)
RESOURCE = Column("resource", "text", "cpu (in cores), memory (in bytes) or gpu (in GPUs)")
AMOUNT = "cores, bytes or GPUs"
TENANT = Column("tenant", "text", "User, team or subscription that it belongs to")
OWNER = Column("owner", "text", "What it is a replica of")
CPU_REQUEST = Column("cpu_request", "float", "CPU reserved", "cores")
MEMORY_REQUEST = Column("memory_request", "float", "Memory reserved", "bytes")
GPU_REQUEST = Column("gpu_request", "float", "GPUs reserved", "GPUs")

READINGS = Table(
    "readings",
    "Usage on a regular grid. A step without a reading has no row.",
    ("workload", "time"),
    (
        WORKLOAD,
        Column("time", "time", "Start of the step", required=True),
        Column(
            "covered_s",
            "float",
            "Time for which it was there, if it started or stopped in the step; means are over it",
            "s",
        ),
        Column("cpu", "float", "Mean CPU use in the step", "cores"),
        Column("cpu_max", "float", "Highest CPU use in the step", "cores"),
        Column("memory", "float", "Mean memory use in the step", "bytes"),
        Column("memory_max", "float", "Highest memory use in the step", "bytes"),
        CPU_REQUEST,
        MEMORY_REQUEST,
        GPU_REQUEST,
        Column("cpu_limit", "float", "CPU above which it is throttled", "cores"),
        Column("memory_limit", "float", "Memory above which it is killed", "bytes"),
        Column("throttled", "float", "CPU periods in which it was throttled", "share"),
        Column("oom", "bool", "Whether it was killed for lack of memory"),
        Column("gpu", "float", "Mean GPU use in the step", "GPUs"),
        Column("gpu_max", "float", "Highest GPU use in the step", "GPUs"),
        Column("disk", "float", "Disk reads and writes", "bytes/s"),
        Column("network", "float", "Network traffic in and out", "bytes/s"),
        TENANT,
        OWNER,
        Column("host", "text", "Where it ran"),
        Column("autoscaled", "text", "Resources that its autoscaler scales on, separated by |"),
        Column("container_type", "text", "init, sidecar or unlisted; empty for an ordinary one"),
        Column("init_cpu_request", "float", "Most CPU of an init container of its pod", "cores"),
        Column("init_memory_request", "float", "Likewise for memory", "bytes"),
        Column("pool", "text", "Node pool of its host"),
        Column("node_selector", "text", "Node labels that it needs, as name=value|..."),
        Column("tolerations", "text", "Taints that it tolerates, as key=value:effect|..."),
    ),
)

WORKLOADS = Table(
    "workloads",
    "One row for each VM, container or job, given by the source or derived from its readings.",
    ("workload",),
    (
        WORKLOAD,
        Column("submitted", "time", "When it was asked for", required=True),
        Column("started", "time", "When it began to run; empty if it never did"),
        Column("ended", "time", "When it stopped; empty if still running when the trace stops"),
        Column("outcome", "text", "How it ended, in the source's words"),
        TENANT,
        OWNER,
        Column("name", "text", "Name shared by runs of the same program"),
        Column("category", "text", "Class, queue or partition"),
        Column("deployment", "text", "Group of VMs that were asked for together"),
        Column("nodes", "int", "Hosts that it spans; requests are totals over them"),
        CPU_REQUEST,
        MEMORY_REQUEST,
        GPU_REQUEST,
        Column("time_limit_s", "float", "Run time that its user allowed it", "s"),
        Column("target", "float", "Performance target, in the unit of its measurements"),
        Column("cpu_mean", "float", "Mean CPU use over its life", "cores"),
        Column("cpu_p95", "float", "95th percentile of its steps' highest CPU use", "cores"),
        Column("workload_class", "text", "interactive or delay-insensitive, if the source says"),
        Column("core", "int", "Components without which it cannot run"),
        Column("elastic", "int", "Components that only make it faster"),
        Column("allowed", "text", "Host labels that it may run on, separated by |"),
        Column("eligible", "time", "When holds and dependencies let it queue; waits count from it"),
        Column("suspended_s", "float", "Time that it was suspended, which `ended` leaves out", "s"),
        Column("qos", "text", "Quality of service that it ran under"),
        Column("account", "text", "Project that it was charged to"),
        Column("censored_start", "bool", "It was already running when the trace began"),
        Column("censored_end", "bool", "It had not ended when the trace stopped"),
        Column("first_reading", "time", "Step of its first reading"),
        Column("last_reading", "time", "Step of its last reading"),
        Column(
            "derived", "bool", "It is from readings alone; `profiles.state` says if it truly ended"
        ),
    ),
)

AXES = ("interference", "platform", "scale_up", "scale_out")
MEASUREMENTS = Table(
    "measurements",
    "Measured performance of workloads in settings. Repeats of a cell are separate rows.",
    (),
    (
        WORKLOAD,
        Column("axis", "text", "interference, platform, scale_up or scale_out", required=True),
        Column("setting", "text", "The co-runner, platform, size or node count", required=True),
        Column("value", "float", "A time, slowdown or rate; inf if it cannot run", required=True),
        Column("unit", "text", "Unit of the value. Lower is better, except of a rate like req/s"),
    ),
)

HOSTS = Table(
    "hosts",
    "The machines that workloads can be placed on.",
    ("host",),
    (
        Column("host", "text", "Name of the machine", required=True),
        Column("cpu", "float", "CPU that workloads can use", "cores", required=True),
        Column("memory", "float", "Memory that workloads can use", "bytes"),
        Column("gpu", "float", "GPUs installed", "GPUs"),
        Column("labels", "text", "Labels that `allowed` can name, separated by |"),
        Column("price", "float", "Cost of the machine, in any one currency and period"),
        Column("workloads", "int", "The most workloads or pods that it may hold"),
        Column("pool", "text", "Its node pool"),
        Column("node_labels", "text", "Its Kubernetes labels, as name=value|..."),
        Column("taints", "text", "Taints that keep pods off it, as key=value:effect|..."),
    ),
)

NAMESPACE_LIMITS = Table(
    "namespace_limits",
    "What Kubernetes' LimitRanges and ResourceQuotas allowed when they were last read.",
    ("namespace", "resource", "scope", "bound"),
    (
        Column("namespace", "text", "The namespace, after its cluster if that has a name"),
        RESOURCE,
        Column("scope", "text", "container or pod in a LimitRange; requests or limits in a quota"),
        Column("bound", "text", "min, max, default, ratio (of limit to request) or a quota's room"),
        Column("amount", "float", "In cores or bytes, or the ratio"),
    ),
)

REJECTED = Table(
    "rejected",
    "Source rows that could not be used.",
    (),
    (
        Column("source_id", "text", "The ingest that read it; see `sources`"),
        Column("file", "text", "File within the source"),
        Column("line", "int", "Line of the file, or row of a Parquet file"),
        Column("reason", "text", "Why it was set aside"),
        Column("malformed", "bool", "It is damaged, not merely of no use"),
    ),
)

SOURCES = Table(
    "sources",
    "One row for each ingest, with its row counts.",
    ("source_id",),
    (
        Column("source_id", "text", "Fingerprint of the source's content and of its settings"),
        Column("source", "text", "Name of the file, folder or server"),
        Column("format", "text", "The readers that read it"),
        Column("ingested", "time", "When it was read"),
        Column("rows_read", "int", "Data rows in the source"),
        Column("rows_used", "int", "Rows that went into a table, merged duplicates included"),
        Column("rows_rejected", "int", "Rows that went to `rejected`"),
        Column("rows_merged", "int", "Used rows that repeated or completed another row"),
        Column("values_replaced", "int", "Values of earlier ingests that it replaced"),
        Column("notes", "text", "What was assumed or left out, a line each"),
    ),
)

TRACES = Table(
    "traces",
    "One row for each trace: its extent, and how to read its units.",
    (),
    (
        Column("start_time", "time", "First reading or submission"),
        Column("end_time", "time", "End of the last step, or the last event"),
        Column("step_s", "int", "Step of the readings' grid; empty without readings", "s"),
        Column("workloads", "int", "Number of workloads"),
        Column("readings", "int", "Number of readings"),
        Column("has_cpu", "bool", "Some reading has CPU"),
        Column("has_memory", "bool", "Some reading has memory"),
        Column("has_gpu", "bool", "Some reading has GPU"),
        Column("memory_kind", "text", "held (really occupied), active (recently used) or unknown"),
        Column("normalised", "bool", "CPU and memory are relative amounts, not cores and bytes"),
        Column("real_dates", "bool", "Times are real, so that weekdays can be named"),
        Column("synthetic", "bool", "The data was generated"),
        Column("credit", "text", "Whom published figures must acknowledge"),
        Column("timezone", "text", "The zone given at ingest, whose clock forecasts follow"),
    ),
)

USER_TABLES = (READINGS, WORKLOADS, MEASUREMENTS, HOSTS)
