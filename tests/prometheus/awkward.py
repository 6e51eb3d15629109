"""A cluster with one of each thing that can make advice harmful, as manifests and as metrics."""

from dataclasses import dataclass, field

import numpy as np
from prometheus.made_up import CPU, DAY, HOUR, MEMORY, MIB, START, owned, scrapes, series

END_S = 3 * DAY + 6 * HOUR
ALWAYS = scrapes(0, END_S, 150)
GPU = "nvidia.com/gpu"
# Each node's pool, GPUs and taint.
NODES = {f"n{n}": ("main", 0, None) for n in range(4)} | {
    "g0": ("gpu", 2, (GPU, "present")),
    "d0": ("data", 0, ("dedicated", "data")),
}


@dataclass
class Box:
    """A container. Amounts are cores and MiB."""

    uses: tuple = (0.5, 500)
    requests: tuple = (2, 2048)
    limits: tuple = ()
    name: str = "app"
    init: str | None = None  # its restart policy
    gpus: int = 0
    gpu_percent: int = 0

    def amounts(self):
        for kind in ("requests", "limits"):
            for resource, n, unit in zip(
                ("cpu", "memory"), getattr(self, kind), (1, MIB), strict=False
            ):
                yield kind, resource, n * unit
            yield from [(kind, GPU, self.gpus)] * bool(self.gpus)

    def spec(self):
        resources = {}
        for kind, resource, amount in self.amounts():
            resources.setdefault(kind, {})[resource] = str(amount)
        always = {"restartPolicy": "Always"} if self.init else {}
        return {"name": self.name, "image": "none", "resources": resources} | always


@dataclass
class App:
    kind: str
    name: str
    nodes: list
    boxes: list = field(default_factory=lambda: [Box()])
    namespace: str = "shop"
    blind: bool = False
    by_day: int = 0  # so many of its last replicas run only from 8 to 16 o'clock

    def pod_spec(self):
        pool, _, taint = NODES[self.nodes[0]]
        spec = {
            "containers": [box.spec() for box in self.boxes if box.init is None],
            "initContainers": [box.spec() for box in self.boxes if box.init is not None],
            "nodeSelector": {"pool": pool},
            "tolerations": [{"key": taint[0], "operator": "Exists"}] if taint else [],
        }
        return spec | ({"restartPolicy": "Never"} if self.kind == "CronJob" else {})

    def manifest(self):
        labels = {"app": self.name}
        spec = {"template": {"metadata": {"labels": labels}, "spec": self.pod_spec()}}
        version = {
            "CronJob": "batch/v1",
            "ReplicationController": "v1",
            "Rollout": "argoproj.io/v1alpha1",
        }
        if self.kind == "CronJob":
            spec = {"schedule": "0 * * * *", "suspend": True, "jobTemplate": {"spec": spec}}
        elif self.kind != "ReplicationController":
            spec["selector"] = {"matchLabels": labels}
        if self.kind not in ("CronJob", "DaemonSet"):
            spec["replicas"] = len(self.nodes)
        metadata = {"name": self.name, "namespace": self.namespace}
        return {
            "apiVersion": version.get(self.kind, "apps/v1"),
            "kind": self.kind,
            "metadata": metadata,
            "spec": spec,
        }

    def metrics(self):
        if self.kind == "CronJob":
            for run in range(900, END_S - 900, 1800):
                job, listed = f"{self.name}-{29_000_000 + run}", scrapes(run, run + 1500, 150)
                yield owned("kube_job_owner", listed, self.kind, self.name, job_name=job)
                yield from self._pod(
                    f"{job}-x", "Job", job, "n0", listed, scrapes(run + 60, run + 150, 15)
                )
            return
        kind, name = self.kind, self.name
        if kind in ("Deployment", "Rollout"):
            kind, name = "ReplicaSet", f"{name}-7f9"
            yield owned("kube_replicaset_owner", ALWAYS, self.kind, self.name, replicaset=name)
        elif kind == "ReplicaSet":
            yield series("kube_replicaset_owner", ALWAYS, 1, replicaset=name, owner_kind="<none>")
        for number, node in enumerate(self.nodes):
            if number < len(self.nodes) - self.by_day:
                yield from self._pod(f"{name}-{number}", kind, name, node, ALWAYS, ALWAYS)
                continue
            for day in range(0, END_S - DAY + 1, DAY):
                times = scrapes(day + 8 * HOUR, day + 16 * HOUR, 150)
                yield from self._pod(f"{name}-{number}x{day}", kind, name, node, times, times)

    def _pod(self, pod, kind, owner, node, listed, running):
        of_pod = {"namespace": self.namespace, "pod": pod}
        yield owned("kube_pod_owner", listed, kind, owner, **of_pod)
        yield series("kube_pod_info", listed, 1, node=node, **of_pod)
        for box in self.boxes:
            own, init = of_pod | {"container": box.name}, "init_" * (box.init is not None)
            times = running[:3] - 60 if box.init == "" and kind == "Job" else running
            if not self.blind and (box.init != "" or kind == "Job"):
                yield series(CPU, times, box.uses[0] * (times - times[0]), cpu="total", **own)
                yield series(MEMORY, times, box.uses[1] * MIB, **own)
            for what, resource, amount in box.amounts():
                metric = f"kube_pod_{init}container_resource_{what}"
                yield series(
                    metric,
                    listed,
                    amount,
                    resource=resource.replace(".", "_").replace("/", "_"),
                    **own,
                )
            for device in range(box.gpus):
                exported = {f"exported_{label}": value for label, value in own.items()}
                exporter = {"namespace": "monitoring", "pod": "dcgm", "container": "exporter"}
                yield series(
                    "DCGM_FI_DEV_GPU_UTIL",
                    times,
                    box.gpu_percent,
                    gpu=str(device),
                    **exporter,
                    **exported,
                )


SMALL = Box((0.1, 100), (0.5, 512))
APPS = [
    App("Deployment", "plain", ["n0"], [Box(limits=(4, 4096))]),
    App(
        "Deployment", "mesh", ["n1"], [Box(), Box((0.2, 200), (0.5,), name="proxy", init="Always")]
    ),
    App("Deployment", "migrates", ["n2"], [Box(), Box(requests=(4, 100), name="up", init="")]),
    App("Deployment", "injected", ["n2"], [Box(), Box(requests=(1, 999), name="istio-proxy")]),
    App("Deployment", "api", ["n0", "n1", "n2", "n3"], [Box((1.5, 300), (2.5, 1024))], by_day=3),
    App("Deployment", "unseen", ["n3"], blind=True),
    App(
        "Deployment",
        "train",
        ["g0"],
        [Box(gpus=1, gpu_percent=80), Box((0.1, 100), (), name="log")],
    ),
    App("StatefulSet", "notebook", ["g0"], [Box(gpus=1)]),
    App("StatefulSet", "db", ["d0"], [Box((0.1, 300), (1, 1024), (2, 2048))], "strict"),
    App("StatefulSet", "hungry", ["n3"], [Box((1.5, 300), (1, 350))], "full"),
    App("DaemonSet", "logs", ["n0", "n1", "n2", "n3"], [SMALL]),
    App("ReplicaSet", "bare", ["n1"], [SMALL]),
    App("ReplicationController", "old", ["n1"], [SMALL]),
    App("Rollout", "canary", ["n0"], [SMALL, Box((0.05, 10), (), name="side")]),
    App(
        "CronJob",
        "report",
        ["n0"],
        [Box((2, 400), (4, 512)), Box((0.3, 80), (), name="fetch", init="")],
    ),
]
RATIOS = {"cpu": 10, "memory": 4}


def metrics():
    for app in APPS:
        yield from app.metrics()
    for name, (pool, gpus, taint) in NODES.items():
        node = {"node": name, "namespace": ""}
        offered = {"cpu": 8, "memory": 32_768 * MIB, "pods": 58, "nvidia_com_gpu": gpus}
        for resource, amount in offered.items():
            yield series("kube_node_status_allocatable", ALWAYS, amount, resource=resource, **node)
        yield series("kube_node_labels", ALWAYS, 1, label_pool=pool, **node)
        if taint:
            key = {"key": taint[0], "value": taint[1], "effect": "NoSchedule"}
            yield series("kube_node_spec_taint", ALWAYS, 1, **key, **node)
    scaler = {"horizontalpodautoscaler": "keda-hpa-api"}
    yield series("kube_horizontalpodautoscaler_spec_max_replicas", ALWAYS, 5, **scaler)
    for resource, ratio in RATIOS.items():
        bound = {"resource": resource, "type": "Container", "constraint": "maxLimitRequestRatio"}
        yield series("kube_limitrange", ALWAYS, ratio, namespace="strict", limitrange="r", **bound)
    for kind, amount in (("hard", 1.2), ("used", 1)):
        quota = {"resourcequota": "q", "resource": "requests.cpu", "type": kind}
        yield series("kube_resourcequota", ALWAYS, amount, namespace="full", **quota)
    killed, of_sidecar = (
        {"pod": "mesh-7f9-0", "container": "proxy"},
        "kube_pod_init_container_status",
    )
    yield series(f"{of_sidecar}_restarts_total", ALWAYS, 1.0 * (ALWAYS > START + DAY), **killed)
    yield series(f"{of_sidecar}_last_terminated_reason", ALWAYS, 1, reason="OOMKilled", **killed)
    # An old kill, and an exporter that was replaced long after it.
    for instance, times in zip("ab", np.array_split(ALWAYS, 2), strict=True):
        own = {"pod": "plain-7f9-0", "container": "app", "instance": instance}
        yield series("kube_pod_container_status_restarts_total", times, 2, **own)
        yield series(
            "kube_pod_container_status_last_terminated_reason", times, 1, reason="OOMKilled", **own
        )


def settings(**more):
    return {"prometheus": {"end": START + END_S, "history": "4d"} | more}
