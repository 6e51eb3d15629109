"""Made-up Kubernetes metrics, and the formats in which they are saved."""

import json

import numpy as np

MIB, HOUR, DAY = 2**20, 3600, 86_400
START = 1_740_960_000  # midnight, 3 March 2025
CPU = "container_cpu_usage_seconds_total"
MEMORY = "container_memory_working_set_bytes"


def scrapes(start_s=0, end_s=HOUR, every_s=100):
    return START + 20 + np.arange(start_s, end_s, every_s)


def series(metric, times, values, /, **labels):
    values = np.broadcast_to(values, len(times)).tolist()
    return {"__name__": metric, "namespace": "shop"} | labels, list(map(float, times)), values


def container(pod, times, cores=0.5, memory=100 * MIB, requests=(), limits=(), name="app", **more):
    """Usage as cAdvisor reports it. `requests` and `limits` are (cores, bytes)."""
    labels = {"pod": pod, "container": name} | more
    yield series(CPU, times, cores * (times - times[0]), cpu="total", **labels)
    yield series(MEMORY, times, memory, **labels)
    for kind, amounts in (("requests", requests), ("limits", limits)):
        for resource, amount in zip(("cpu", "memory"), amounts, strict=False):
            metric = f"kube_pod_container_resource_{kind}"
            yield series(metric, times, amount, resource=resource, **labels)


def owned(metric, times, kind, name, **child):
    owner = {"owner_kind": kind, "owner_name": name, "owner_is_controller": "true"}
    return series(metric, times, 1, **owner, **child)


def deployed(deployment, generation, suffix, times, **usage):
    """A Deployment's pod, with both levels of owner."""
    replicaset = f"{deployment}-{generation}"
    pod = f"{replicaset}-{suffix}"
    yield from container(pod, times, **usage)
    yield owned("kube_pod_owner", times, "ReplicaSet", replicaset, pod=pod)
    yield owned(
        "kube_replicaset_owner",
        times,
        "Deployment",
        deployment,
        replicaset=replicaset,
        instance=suffix,
    )


def node(name, times, cores=8.0):
    for resource, amount in (("cpu", cores - 0.1), ("memory", 30 * 2**30), ("pods", 58)):
        yield series(
            "kube_node_status_allocatable",
            times,
            amount,
            node=name,
            resource=resource,
            namespace="",
        )
    yield series("kube_node_status_capacity", times, cores, node=name, resource="cpu", namespace="")


def killed(pod, times, at_s):
    """The last reason stays OOMKilled throughout, while restarts rise once."""
    labels = {"pod": pod, "container": "app"}
    yield series(
        "kube_pod_container_status_restarts_total", times, 3.0 + (times > START + at_s), **labels
    )
    reason = "kube_pod_container_status_last_terminated_reason"
    yield series(reason, times, 1, reason="OOMKilled", **labels)


def shop(days=4):
    """A small cluster with one of everything, and a rollout 20 minutes before the end."""
    end = days * DAY
    always = scrapes(0, end)
    web = {"memory": 500 * MIB, "requests": (2, 2048 * MIB), "limits": (4, 4096 * MIB)}
    for number, suffix in enumerate("ab"):
        swap = end - 1800 + 300 * number
        yield from deployed("web", "7f9", suffix, scrapes(0, swap + 600), **web)
        yield from deployed("web", "5c4", suffix, scrapes(swap, end), **web)
    # What must not be counted: the pod's total, its sandbox, and a second scrape job.
    yield series(MEMORY, always, 101 * MIB, pod="db-0")
    yield series(MEMORY, always, MIB, pod="db-0", container="POD")
    yield from container("db-0", always, cores=0.3, job="second")
    yield from container("db-0", always, 0.3, requests=(1, 256 * MIB), limits=(2, 512 * MIB))
    yield from container("db-0", always, 0.05, 50 * MIB, requests=(0.5, 512 * MIB), name="proxy")
    yield owned("kube_pod_owner", always, "StatefulSet", "db", pod="db-0")
    yield series("kube_pod_info", always, 1, pod="db-0", node="n1")
    yield from killed("db-0", always, DAY + 1000)
    for metric, share in (("periods", 10), ("throttled_periods", 4)):
        counter = share * (always - START)
        yield series(
            f"container_cpu_cfs_{metric}_total", always, counter, pod="db-0", container="app"
        )
    yield from deployed("api", "66d", "a", always, cores=0.1, requests=(1, 1024 * MIB))
    scaler = {"horizontalpodautoscaler": "scale-api"}
    target = {"scaletargetref_kind": "Deployment", "scaletargetref_name": "api"}
    yield series("kube_horizontalpodautoscaler_info", always, 1, **scaler, **target)
    yield series(
        "kube_horizontalpodautoscaler_spec_target_metric", always, 70, metric_name="cpu", **scaler
    )
    for name in ("n1", "n2"):
        yield from node(name, always)
        pod = {"pod": f"logs-{name}", "namespace": "system"}
        yield from container(times=always, cores=0.1, requests=(0.2, 200 * MIB), **pod)
        yield owned("kube_pod_owner", always, "DaemonSet", "logs", **pod)
    yield from node("gone", scrapes(0, end - 6 * HOUR))


def as_answer(found):
    result = [
        {"metric": labels, "values": [[t, str(v)] for t, v in zip(times, values, strict=True)]}
        for labels, times, values in found
    ]
    answer = {"status": "success", "data": {"resultType": "matrix", "result": result}}
    return json.dumps(answer, separators=(",", ":"))


def as_lines(found):
    return "".join(
        json.dumps(
            {"metric": labels, "values": values, "timestamps": [int(1000 * t) for t in times]}
        )
        + "\n"
        for labels, times, values in found
    )


def as_openmetrics(found):
    for labels, times, values in found:
        pairs = ",".join(f'{k}="{v}"' for k, v in labels.items() if v and k != "__name__")
        name = f"{labels['__name__']}{{{pairs}}}"
        yield "".join(f"{name} {v} {t:.0f}\n" for t, v in zip(times, values, strict=True))
    yield "# EOF\n"
