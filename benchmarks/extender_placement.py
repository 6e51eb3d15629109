"""Unserved demand of a real kube-scheduler's placement, with the extender and without.

The VMs that are there after the training weeks become pods with the advised requests. They are
scheduled on nodes that their requests fill to `--fill`, and the next week's readings are then
summed on each node. Pods come in a random order, or largest first. Those that fit nowhere are
counted apart.

Usage: python benchmarks/extender_placement.py FLEET.parquet
"""

import argparse
import math
import tempfile
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import yaml
from services import Client, control_plane, exported, serving, wait_until

import slackwater
from slackwater.serving.config_files import config_files

UNTHROTTLED = {"clientConnection": {"qps": 5000, "burst": 5000}}


def advised_requests(bundle: Path) -> dict[str, float]:
    advice = slackwater.Predictor.load(bundle).part("advice").filter(resource="cpu")
    return dict(advice.drop_nulls("request").select("workload", "request").rows())


def extender_options(kube, policy: str = "joint") -> list[object]:
    old_readings = ["--set", "serve.max_age=5000w"]
    return ["--kubeconfig", kube.kubeconfig, "--policy", policy, *old_readings]


def configuration(client: Client) -> dict:
    return yaml.safe_load(config_files(f"http://127.0.0.1:{client.port}")["scheduler.yaml"])


def wait_for_extender(client: Client, **expected: int) -> None:
    def is_so() -> bool:
        status = client.call("/v1/status")["extender"]
        return status | expected | {"standing_aside": None} == status

    wait_until(is_so, "the extender")


def add_pods(kube, requests: list[tuple[str, float]]) -> None:
    for number, (workload, cores) in enumerate(requests):
        about = {"annotations": {"slackwater/workload": workload}}
        kube.add_pod(f"p{number:05}", {"cpu": f"{math.ceil(cores * 1000)}m"}, metadata=about)


def settle(kube) -> None:
    """Until every pod is bound, or has been found to fit nowhere."""

    def is_settled() -> bool:
        pending = kube.get("/api/v1/pods", fieldSelector="spec.nodeName=", limit=20)
        tried = all(pod["status"].get("conditions") for pod in pending["items"])
        return tried and not pending["metadata"].get("continue")

    wait_until(is_settled, "the scheduler", 600, 0.1)


def unserved(future: pl.DataFrame, nodes: dict[str, str | None], cores: float) -> float:
    placed = future.with_columns(node=pl.col("workload").replace_strict(nodes))
    loads = placed.drop_nulls("node").group_by("node", "time").agg(pl.sum("cpu"))
    return loads.select((pl.col("cpu") - cores).clip(0).sum() / pl.sum("cpu")).item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fleet")
    parser.add_argument("--weeks", type=int, default=2, help="of training")
    parser.add_argument("--cores", type=int, default=64)
    parser.add_argument("--fill", type=float, default=0.95)
    parser.add_argument("--order", choices=["largest", "random"], default="random")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--policy", nargs="+", default=["joint"])
    parser.add_argument("--work", type=Path, help="keeps the bundle for the next run")
    args = parser.parse_args()

    readings = pl.read_parquet(args.fleet, columns=["workload", "time", "cpu", "cpu_request"])
    readings = readings.with_columns(pl.col("workload").cast(str), pl.col("cpu").cast(float))
    split = readings["time"].min() + timedelta(weeks=args.weeks)
    with tempfile.TemporaryDirectory() as scratch, control_plane(Path(scratch, "kube")) as kube:
        bundle = exported(readings.filter(pl.col("time") < split), args.work or Path(scratch))
        requests = advised_requests(bundle)
        future = readings.filter(
            pl.col("time").is_between(split, split + timedelta(weeks=1), "left"),
            pl.col("workload").is_in(list(requests)),
        )
        count = math.ceil(sum(requests.values()) / args.fill / args.cores)
        for number in range(count):
            kube.add_node(f"n{number:03}", args.cores, pods=250)
        pooled = unserved(future, dict.fromkeys(requests, "all"), count * args.cores)
        print(f"{len(requests)} pods on {count} nodes; one pooled machine leaves {pooled:.3%}")
        shares: dict[str, list[float]] = {}
        for seed in range(args.seeds):
            order = [*requests.items()]
            np.random.default_rng(seed).shuffle(order)
            if args.order == "largest":
                order.sort(key=lambda pod: -pod[1])
            for policy in ("default", *args.policy):
                add_pods(kube, order)
                with ExitStack() as stack:
                    given = {}
                    if policy != "default":
                        options = extender_options(kube, policy)
                        _, client = stack.enter_context(serving(bundle, *options))
                        wait_for_extender(client, nodes=count)
                        given = configuration(client)
                    with kube.scheduler(given | UNTHROTTLED):
                        settle(kube)
                nodes = {order[int(pod[1:])][0]: node for pod, node in kube.placement().items()}
                shares.setdefault(policy, []).append(unserved(future, nodes, args.cores))
                pending = [*nodes.values()].count(None)
                print(f"order {seed}, {policy}: {shares[policy][-1]:.4%}, {pending} pods pending")
                kube.delete_pods()
    for policy in args.policy:
        ratio = np.sum(shares[policy]) / max(np.sum(shares["default"]), 1e-12)
        print(f"{policy} leaves {ratio:.2f} of the default scheduler's unserved demand")


if __name__ == "__main__":
    main()
