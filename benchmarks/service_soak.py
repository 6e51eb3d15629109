"""A million events and requests, with reloads and kills. Nothing acknowledged may be lost.

A twin predictor in this process hears each acknowledged event once. It is saved as each new
bundle, in place of an export, and the service must answer exactly as it does after every kill.

Usage: python benchmarks/service_soak.py
"""

import argparse
import json
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import count, islice
from pathlib import Path

import numpy as np
from services import Client, exported, serving

import slackwater
from slackwater.serving.journal import Event, journal_path
from slackwater.serving.service import tell
from slackwater.warehouse.synthetic.jobs import generate

BATCH, QUESTIONS = 250, 25
RELOADS, RELOADS_A_KILL = 20, 5


def events_after(start_s: float) -> Iterator[dict]:
    """A job a second, of 1,000 programs of 200 users. Each waits 20 s and runs for 100 s."""
    for number in count():
        job = {"tenant": f"user{number % 200}", "name": f"run{number % 1000}", "cpu_request": 2}
        for kind, lag, fields in (("submitted", 0, job), ("started", 20, {}), ("ended", 120, {})):
            if number >= lag:
                when = start_s + number + 1 + lag / 1000
                yield {"event": kind, "workload": f"soak{number - lag}", "time": when} | fields


def hear(twin: slackwater.Predictor, batch: list[dict]) -> None:
    for sent in batch:
        fields = {key: sent[key] for key in sent.keys() - {"event", "workload", "time"}}
        tell(twin, Event(sent["workload"], sent["event"], sent["time"], 0, fields))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--total", type=int, default=1_000_000)
    total = parser.parse_args().total
    rounds = -(-total // (BATCH + QUESTIONS + 1) // RELOADS)
    random, began_s = np.random.default_rng(0), time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        columns = ("workload", "submitted", "started", "ended", "tenant", "name", "cpu_request")
        jobs = generate(0, 1500).select(columns)
        twin = slackwater.Predictor.load(bundle := exported(jobs, Path(scratch)))
        now_s = datetime.fromisoformat(twin.about["end_time"]).timestamp()
        events, unanswered = events_after(now_s), []
        acknowledged = requests = differing = 0

        def send(client: Client, batch: list[dict]) -> dict:
            nonlocal acknowledged, requests, differing
            client.write(client.request("/v1/events", batch))
            hear(twin, batch)
            client.read()
            job = {"tenant": "user7", "cpu_request": 2, "submitted": batch[-1]["time"]}
            question = client.request("/v1/predict", job)
            answers = [client.send(question) for _ in range(QUESTIONS)]
            differing += (
                json.loads(answers[0])["lifetime"]["q90"] != twin.predict(**job).lifetime.q90
            )
            acknowledged, requests = acknowledged + len(batch), requests + QUESTIONS + 1
            return batch[-1]

        for life in range(RELOADS // RELOADS_A_KILL):
            with serving(bundle) as (process, client):
                if unanswered:
                    send(client, unanswered)
                memory = []
                for _ in range(RELOADS_A_KILL):
                    for turn in range(rounds):
                        last = send(client, list(islice(events, BATCH)))
                        if turn == rounds // 2:  # the service takes it up while events go on
                            twin.about["end_time"] = str(datetime.fromtimestamp(last["time"], UTC))
                            twin.save(bundle)
                    client.send(client.request("/metrics"))
                    memory.append(f"{process.memory_info().rss / 2**20:.0f}")
                print(f"process {life + 1}: MiB after each reload: {', '.join(memory)}", flush=True)
                unanswered = list(islice(events, BATCH))  # it dies somewhere within this batch
                client.write(client.request("/v1/events", unanswered))
                time.sleep(random.uniform(0, 0.01))
        with serving(bundle) as (_, client):
            send(client, unanswered)
        with closing(sqlite3.connect(journal_path(bundle))) as journal:
            [(stored,)] = journal.execute("SELECT count(*) FROM events")
        size = journal_path(bundle).stat().st_size / stored
    print(
        f"{acknowledged:,} events and {requests:,} requests in "
        f"{time.perf_counter() - began_s:.0f} s; the journal has {stored:,}, at {size:.0f} bytes "
        f"each; {differing} answers differed from the twin's"
    )


if __name__ == "__main__":
    main()
