"""Where the public traces are published, how large they are, and on what terms."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PublicTrace:
    """`files` are always fetched; each of `part_patterns` is filled with a number from `parts`."""

    description: str
    terms: str
    base_url: str
    files: tuple[str, ...] = ()
    part_patterns: tuple[str, ...] = ()
    parts: range = range(0)

    def paths(self, count: int) -> list[str]:
        numbered = (pattern.format(n) for n in self.parts[:count] for pattern in self.part_patterns)
        return [*self.files, *numbered]


def _azure(version: int, year: int, size: str, parts: int) -> PublicTrace:
    return PublicTrace(
        f"Azure VMs of {year} and their CPU readings; {size} in {parts} parts",
        "CC BY 4.0. Cite Cortez et al., Resource Central, SOSP 2017.",
        f"https://github.com/Azure/AzurePublicDataset/releases/download/dataset-v{version}",
        ("trace_data_vmtable_vmtable.csv.gz",),
        (f"trace_data_vm_cpu_readings_vm_cpu_readings-file-{{}}-of-{parts}.csv.gz",),
        range(1, parts + 1),
    )


def _google_2011(description: str, *tables: str) -> PublicTrace:
    return PublicTrace(
        f"Google 2011, {description}; 29 days in 500 parts",
        "CC BY 4.0. Cite Reiss, Wilkes and Hellerstein, Google cluster-usage traces.",
        "https://storage.googleapis.com/clusterdata-2011-2",
        ("machine_events/part-00000-of-00001.csv.gz",),
        tuple(f"{table}/part-{{:05}}-of-00500.csv.gz" for table in tables),
        range(500),
    )


def _alibaba_2018(description: str, *tables: str) -> PublicTrace:
    return PublicTrace(
        f"Alibaba 2018, 8 days of {description}",
        "Offered for research or study; no licence is named.",
        "http://aliopentrace.oss-cn-beijing.aliyuncs.com/v2018Traces",
        tuple(f"{table}.tar.gz" for table in tables),
    )


def _parallel_workloads(site: str, path: str, providers: str) -> PublicTrace:
    return PublicTrace(
        f"The {site} SP2 job log; under 2 MB",
        f"Acknowledge {providers}, and the Parallel Workloads Archive.",
        "https://www.cs.huji.ac.il/labs/parallel/workload",
        (path,),
    )


_GWA = "https://atlarge-research.com/gwa-traces"
_BITBRAINS_TERMS = (
    "Published work must acknowledge Bitbrains IT Services Inc. "
    "Cite Shen, van Beek and Iosup, CCGrid 2015."
)

PUBLIC_TRACES = {
    "bitbrains": PublicTrace(
        "1,250 Bitbrains VMs for 30 days; 134 MB",
        _BITBRAINS_TERMS,
        _GWA,
        ("gwa_t_12_fastStorage.zip",),
    ),
    "bitbrains-rnd": PublicTrace(
        "500 Bitbrains VMs for three months; 163 MB", _BITBRAINS_TERMS, _GWA, ("gwa_t_12_rnd.zip",)
    ),
    "materna": PublicTrace(
        "Three month-long traces of about 520 Materna VMs",
        "Read the terms at https://atlarge-research.com/gwa-t-13/ before you use it.",
        _GWA,
        ("gwa_t_13_materna.zip",),
    ),
    "azure-v1": _azure(1, 2017, "78.5 GB", 125),
    "azure-v2": _azure(2, 2019, "156 GB", 195),
    "google-2011-jobs": _google_2011("job and task events", "job_events", "task_events"),
    "google-2011-usage": _google_2011("task usage", "task_usage"),
    "google-2019": PublicTrace(
        "Google 2019, instance usage of cell a; about 500 MB a part",
        "CC BY 4.0.",
        "https://storage.googleapis.com/clusterdata_2019_a",
        part_patterns=("instance_usage-{:012}.json.gz",),
        parts=range(10_000),  # an upper bound: we do not know the true count
    ),
    "alibaba-2018-machines": _alibaba_2018(
        "machine usage; 1.7 GB", "machine_meta", "machine_usage"
    ),
    "alibaba-2018-containers": _alibaba_2018(
        "container usage; 28 GB", "machine_meta", "container_meta", "container_usage"
    ),
    "alibaba-2018-batch": _alibaba_2018("batch tasks; 125 MB", "machine_meta", "batch_task"),
    "alibaba-gpu-2023": PublicTrace(
        "8,152 pods and 1,523 nodes of an Alibaba GPU cluster; under 1 MB",
        "Offered for research or study. Cite Weng et al., ATC 2023.",
        "https://raw.githubusercontent.com/alibaba/clusterdata/master/cluster-trace-gpu-v2023/csv",
        ("openb_node_list_all_node.csv", "openb_pod_list_gpuspec33.csv"),
    ),
    "kth": _parallel_workloads("KTH", "l_kth_sp2/KTH-SP2-1996-2.1-cln.swf.gz", "Lars Malinowsky"),
    "ctc": _parallel_workloads(
        "CTC", "l_ctc_sp2/CTC-SP2-1996-3.1-cln.swf.gz", "Dan Dwyer and Steve Hotovy"
    ),
}
