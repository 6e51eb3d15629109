"""Time each feature beside its peer, through the command, the Python API and Dagster.

    uv run python benchmarks/speed.py FLEET.parquet [--bitbrains FOLDER] [--sizes 25 1250 12500]

Every figure is one run in a new process on a new home. Python's, Dagster's and the peers' leave out
the first imports. speed_inputs.py makes the inputs, and speed_peers.py says what each peer does.
"""

import argparse
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from processes import Cost, command, measure


class Feature(NamedTuple):
    """`words` and `call` are what a user types. `run` has no asset: it goes through Dagster."""

    input: str
    words: str
    call: str
    asset: str | None
    peer: str | None = None


HOST = "cpu=64,memory=512Gi"
FEATURES = {
    "ingest": Feature("fleet", "ingest SOURCE", "ingest(source)", "readings", "pandas_grid"),
    "periods": Feature("fleet", "periods", "periods()", "periods", "mstl"),
    "forecast": Feature("fleet", "forecast", "forecast()", "forecasts", "prophet"),
    "plan": Feature("fleet", f"plan --host {HOST}", f"plan(host={HOST!r})", "plan", "prophet"),
    "rightsize": Feature("fleet", "rightsize", "rightsize()", "advice", "pandas_krr"),
    "evaluate": Feature("fleet", "evaluate", "evaluate()", "evaluate"),
    "run": Feature("fleet", "run SOURCE", "run(source)", None, "prophet"),
    "export": Feature("jobs", "export --out bundle", "export('bundle')", "export"),
    "evaluate-jobs": Feature("jobs", "evaluate", "evaluate()", "evaluate"),
    "share": Feature("jobs", "share", "share()", "shares"),
    "probes": Feature("matrix", "probes", "probes()", "probes"),
    "complete": Feature("matrix", "complete", "complete()", "completions", "svd"),
    "ingest-csv": Feature("csv", "ingest SOURCE", "ingest(source)", "readings", "pandas_csv"),
}
CSV_FILES = 1250
HERE = Path(__file__).resolve().parent
TIMED = """
import sys, time
source = sys.argv[1]
{}
began = time.perf_counter()
{}
print(time.perf_counter() - began)
"""
DAGSTER = """
import dagster as dg
from slackwater.pipelines.definitions import defs
from slackwater.pipelines.orchestration.instance import open_instance
from slackwater.warehouse.home import Home
instance = open_instance(Home())
instance.add_dynamic_partitions("slackwater_traces", ["source"])
(asset,) = (a for a in defs.assets if dg.AssetKey(["slackwater", {asset!r}]) in a.keys)
reading = dict(ops=dict(slackwater_ingest=dict(config=dict(source=source))))
config = reading if {asset!r} == "readings" else None
"""
MATERIALIZE = "dg.materialize([asset], config, instance, defs.resources, partition_key='source')"


def as_printed(cost: Cost) -> Cost:
    return cost._replace(seconds=float(cost.printed.split()[-1]))


def through(way: str, feature: Feature, source: Path) -> Cost | None:
    if way == "command":
        return command(*(source if word == "SOURCE" else word for word in feature.words.split()))
    if way == "python":
        setup = f"from slackwater import {feature.call.partition('(')[0]}"
        program = TIMED.format(setup, feature.call)
    elif feature.asset:
        program = TIMED.format(DAGSTER.format(asset=feature.asset), MATERIALIZE)
    else:
        return None
    return as_printed(measure(sys.executable, "-c", program, source))


@cache
def peer_cost(peer: str, source: Path, size: int) -> Cost:
    return as_printed(measure(sys.executable, HERE / "speed_peers.py", peer, source, size))


def show(size: object, what: str, way: str, cost: Cost, peer: Cost | None = None) -> None:
    ratio = f"  {cost.seconds / peer.seconds:.2f} of the peer" if peer else ""
    figures = f"{cost.seconds:8.2f} s {cost.peak_gib:6.2f} GiB{ratio}"
    print(f"{size:>7} {what:<22} {way:<12} {figures}", flush=True)


def prepared(kind: str, size: int, args: argparse.Namespace) -> Path:
    """The source, with a home beside it that has ingested it."""
    source = Path(kind, str(size), "source").resolve()
    if source.exists():
        return source
    if kind == "csv":
        source.mkdir(parents=True)
        files = sorted(args.bitbrains.rglob("*.csv"))
        for number in range(size):
            shutil.copyfile(files[number % len(files)], source / f"{number}.csv")
    else:
        measure(sys.executable, HERE / "speed_inputs.py", kind, size, source, args.fleet)
    os.sync()  # or an ingest, which flushes its files, would wait for these too
    command("ingest", source, "--home", source.with_name("home"))
    return source


def time_feature(name: str, size: int, args: argparse.Namespace) -> None:
    feature, home = FEATURES[name], Path("slackwater-data")
    source = prepared(feature.input, size, args)
    peer = peer_cost(feature.peer, source, size) if feature.peer else None
    if peer:
        show(size, name, str(feature.peer), peer)
    for way in args.ways:
        shutil.rmtree(home, ignore_errors=True)
        if "SOURCE" not in feature.words:
            shutil.copytree(source.with_name("home"), home)
        if cost := through(way, feature, source):
            show(size, name, way, cost, peer)
        if (name, way) == ("run", "command"):
            show(size, "run, nothing new", way, command("run", source))
            print(f"{size:>7} report {(home / 'reports/source/index.html').stat().st_size:,} bytes")


def time_startup(home: Path) -> None:
    runs = {
        "import duckdb, polars": lambda: measure(sys.executable, "-c", "import duckdb, polars"),
        "--help": lambda: command("--help"),
        "sql": lambda: command("sql", "SELECT count(*) FROM workloads", "--home", home),
    }
    best = {name: min(run() for _ in range(5)) for name, run in runs.items()}
    for name, cost in best.items():
        show("", name, "best of 5", cost, best["import duckdb, polars"])


def full_path(text: str) -> Path:
    return Path(text).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("fleet", type=full_path, help="gridded readings of 25 workloads or more")
    parser.add_argument("--bitbrains", type=full_path, help="a folder of Bitbrains' CSV files")
    parser.add_argument("--sizes", type=int, nargs="+", default=[25, 1250, 12_500])
    parser.add_argument("--features", nargs="+", default=list(FEATURES), choices=FEATURES)
    parser.add_argument("--ways", nargs="+", default=["command", "python", "dagster"])
    args = parser.parse_args()
    os.environ.pop("SLACKWATER_HOME", None)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for size in args.sizes:
            for name in args.features:
                if FEATURES[name].input != "csv" or (args.bitbrains and size == CSV_FILES):
                    time_feature(name, size, args)
        time_startup(prepared("fleet", min(args.sizes), args).with_name("home"))


if __name__ == "__main__":
    main()
