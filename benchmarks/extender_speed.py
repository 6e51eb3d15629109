"""How long the extender takes for 500 nodes, and how much it slows a real kube-scheduler.

The pods are a fleet's VMs with advised requests, and the nodes start with four each.

Usage: python benchmarks/extender_speed.py FLEET.parquet
"""

import argparse
import itertools
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
from extender_placement import (
    UNTHROTTLED,
    add_pods,
    advised_requests,
    configuration,
    extender_options,
    wait_for_extender,
)
from services import Client, control_plane, cpu_seconds, exported, serving, wait_until


def time_calls(client: Client, process, workloads: list[str], nodes: list[str]) -> None:
    """Each pod is offered every node, to filter and then to prioritize."""
    taken, before_s = [], cpu_seconds(process)
    for workload in workloads:
        about = {"name": "asked", "uid": "asked", "annotations": {"slackwater/workload": workload}}
        body = {"Pod": {"metadata": about}, "NodeNames": nodes}
        calls = [client.request(f"/v1/extender/{verb}", body) for verb in ("filter", "prioritize")]
        began_s = time.perf_counter()
        for call in calls:
            client.send(call)
        taken.append(1000 * (time.perf_counter() - began_s))
    cpu_ms = 1000 * (cpu_seconds(process) - before_s) / len(workloads)
    median, high = np.percentile(taken, [50, 99])
    print(f"both calls: median {median:.1f} ms, p99 {high:.1f} ms, {cpu_ms:.1f} ms of CPU")


def pods_per_second(kube, given: dict, pods: list[tuple[str, float]]) -> float:
    """From when a tenth are bound, which leaves out the scheduler's start."""
    add_pods(kube, pods)

    def is_bound(number: int) -> bool:
        return "nodeName" in kube.get(f"/api/v1/namespaces/default/pods/p{number:05}")["spec"]

    first = len(pods) // 10
    with kube.scheduler(given):
        wait_until(lambda: is_bound(first), "the first pods", every=0.01)
        began_s = time.perf_counter()
        wait_until(lambda: is_bound(len(pods) - 1), "the last pod", every=0.03)
        elapsed_s = time.perf_counter() - began_s
    kube.delete_pods()
    return (len(pods) - 1 - first) / elapsed_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fleet")
    parser.add_argument("--nodes", type=int, default=500)
    parser.add_argument("--pods", type=int, default=500, help="in each run of the scheduler")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--work", type=Path, help="keeps the bundle for the next run")
    args = parser.parse_args()

    readings = pl.read_parquet(args.fleet, columns=["workload", "time", "cpu", "cpu_request"])
    past = readings.filter(pl.col("time") < pl.col("time").min() + timedelta(weeks=2))
    nodes = [f"node-{number:04}" for number in range(args.nodes)]
    with tempfile.TemporaryDirectory() as scratch, control_plane(Path(scratch, "kube")) as kube:
        bundle = exported(past, args.work or Path(scratch))
        requests = [*advised_requests(bundle).items()]
        np.random.default_rng(0).shuffle(requests)
        pods = itertools.cycle(requests)
        for node in nodes:
            kube.add_node(node, 64)
            for number, (workload, cores) in enumerate(itertools.islice(pods, 4)):
                about = {"annotations": {"slackwater/workload": workload}}
                asked = {"cpu": f"{cores:.3f}"}
                kube.add_pod(f"{node}-{number}", asked, "kube-public", about, nodeName=node)
        with serving(bundle, *extender_options(kube)) as (process, client):
            wait_for_extender(client, nodes=len(nodes), pods=4 * len(nodes))
            time_calls(client, process, [name for name, _ in itertools.islice(pods, 1000)], nodes)
            batch = list(itertools.islice(pods, args.pods))
            for name, limits in (("as shipped", {}), ("without its rate limit", UNTHROTTLED)):
                sides = [limits, configuration(client) | limits] * args.rounds
                rates = [pods_per_second(kube, given, batch) for given in sides]
                alone, helped = np.median(rates[::2]), np.median(rates[1::2])
                print(
                    f"kube-scheduler {name}: {alone:.0f} pods a second alone, {helped:.0f} with "
                    f"the extender, which is {1 - helped / alone:.0%} slower"
                )


if __name__ == "__main__":
    main()
