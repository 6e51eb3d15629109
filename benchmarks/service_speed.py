"""A prediction's time over HTTP, beside an empty request and a plain wrapper of scikit-learn.

The wrapper is FastAPI on the same uvicorn, around one HistGradientBoostingClassifier of the run
time's bucket. Requests alternate between them, so a busy machine slows them alike.

Usage: python benchmarks/service_speed.py JOBS.parquet
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from services import Client, cpu_seconds, exported, free_port, listens, running, serving

FIELDS = ("tenant", "name", "category", "nodes", "cpu_request", "time_limit_s")
CONNECTIONS = 8


def wrapper(jobs: pl.DataFrame, port: int) -> None:
    import uvicorn
    from fastapi import FastAPI
    from pydantic import BaseModel
    from sklearn.ensemble import HistGradientBoostingClassifier

    class Job(BaseModel):
        tenant: str | None = None
        cpu_request: float | None = None
        time_limit_s: float | None = None

    codes = {tenant: code for code, tenant in enumerate(jobs["tenant"].unique())}

    def features(job: Job) -> list[float]:
        return [codes.get(job.tenant, -1), job.cpu_request or 0, job.time_limit_s or 0]

    done = jobs.drop_nulls(["started", "ended"])
    run_s = (done["ended"] - done["started"]).dt.total_seconds()
    model = HistGradientBoostingClassifier(random_state=0).fit(
        [features(Job(**row)) for row in done.iter_rows(named=True)],
        np.searchsorted([900, 3600, 86_400], run_s),
    )
    app = FastAPI()

    @app.post("/v1/predict")
    async def predict(job: Job) -> dict[str, float]:
        chances = model.predict_proba([features(job)])[0]
        return {"bucket": int(chances.argmax()), "confidence": float(chances.max())}

    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")


def throughput(process: psutil.Process, port: int, requests: list[bytes]) -> tuple[float, float]:
    """Requests a second, and in each second of the server's CPU time."""
    clients = [Client(port) for _ in range(CONNECTIONS)]
    began_s, used_s, count = time.perf_counter(), cpu_seconds(process), 0
    for client in clients:
        client.write(requests[0])
    while (elapsed_s := time.perf_counter() - began_s) < 2:
        for client in clients:
            client.read()
            client.write(requests[(count := count + 1) % len(requests)])
    return count / elapsed_s, count / (cpu_seconds(process) - used_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs")
    parser.add_argument("--work", type=Path, help="keeps the bundle for the next run")
    parser.add_argument("--wrapper", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    jobs = pl.read_parquet(args.jobs).sort("submitted").head(20_000)
    past, later = jobs.head(-1500), jobs.tail(1500)
    if args.wrapper:
        return wrapper(past, args.wrapper)

    known = later.select(*(n for n in FIELDS if n in later), pl.col("submitted").dt.epoch("s"))
    requests = [Client.request("/v1/predict", job) for job in known.iter_rows(named=True)]
    port, alone = free_port(), os.environ | {"OMP_NUM_THREADS": "1"}  # its quickest for one row
    command = [sys.executable, __file__, args.jobs, "--wrapper", port]
    with (
        tempfile.TemporaryDirectory() as scratch,
        serving(exported(past, args.work or Path(scratch))) as (ours, client),
        running(command, Path(scratch, "log"), lambda: listens(port), env=alone) as peer,
    ):
        print("targets:", ", ".join(client.call("/v1/status")["targets"]))
        other, empty, taken = Client(port), Client.request("/healthz"), []
        no_jobs = Client.request("/v1/predict", [])
        for first in range(0, len(requests), 50):
            some = requests[first : first + 50]
            turns = ([empty] * len(some), [no_jobs] * len(some), some, some)
            for each, sent in zip((client, client, client, other), turns, strict=True):
                for request in sent:
                    began_s = time.perf_counter()
                    each.send(request)
                    taken.append(1e6 * (time.perf_counter() - began_s))
        *empties, predicted, wrapped = np.median(np.reshape(taken, (-1, 4, 50)), axis=(0, 2))
        print(f"median: a prediction {predicted:.0f} us, the wrapper's {wrapped:.0f} us")
        for name, each in zip(("GET /healthz", "an empty batch"), empties, strict=True):
            print(f"{name}: {each:.0f} us; a prediction takes {predicted / each:.2f} times that")
        sides = [(ours, client.port, requests), (psutil.Process(peer.pid), port, requests)]
        sides.append((ours, client.port, [empty]))
        rates = np.median([[throughput(*side) for side in sides] for _ in range(3)], axis=0)
        for (served, wrapped, _), unit in zip(rates.T, ("second", "CPU second"), strict=True):
            print(f"a {unit}: {served:,.0f} against {wrapped:,.0f} ({served / wrapped:.1f} times)")
        print(f"a prediction takes {rates[2, 1] / rates[0, 1]:.2f} times the CPU of GET /healthz")


if __name__ == "__main__":
    main()
