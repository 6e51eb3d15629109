"""Time each feature beside its peer, through the command, the Python API and Dagster.

    uv run python benchmarks/speed.py FLEET.parquet [--bitbrains FOLDER] [--sizes 25 1250 12500]

Fleets larger than the file are made of copies of it, each shifted by some days. Every figure is
one run in a new process on a new home; Python's and Dagster's leave out the first imports.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

HOST = "cpu=64,memory=512Gi"
# Each feature's arguments to the command, its Python call, and its Dagster asset.
FEATURES = {
    "ingest": (["ingest", "{source}"], "ingest(source, home=home)", "readings"),
    "periods": (["periods"], "periods(home=home)", "periods"),
    "forecast": (["forecast"], "forecast(home=home)", "forecasts"),
    "plan": (["plan", "--host", HOST], f"plan(home=home, host={HOST!r})", "plan"),
    "rightsize": (["rightsize"], "rightsize(home=home)", "advice"),
    "run": (["run", "{source}"], "run(source, home=home)", None),
}
TIMED = """
import sys, time
source, home = sys.argv[1:]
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
instance = open_instance(Home(home))
instance.add_dynamic_partitions("slackwater_traces", ["fleet"])
(asset,) = (a for a in defs.assets if dg.AssetKey(["slackwater", {asset!r}]) in a.keys)
config = dict(resources=dict(slackwater=dict(config=dict(home=home))))
if {asset!r} == "readings":
    config["ops"] = dict(slackwater_ingest=dict(config=dict(source=source)))
"""
MATERIALIZE = "dg.materialize([asset], config, instance, defs.resources, partition_key='fleet')"
PANDAS = """
files = sorted(Path(source).rglob("*.csv"))
frames = [pd.read_csv(f, sep=";").assign(workload=f.stem) for f in files]
pd.concat(frames).to_parquet(home + ".parquet")
"""
# The slow peers run on a sample of the workloads, and their time is scaled to the fleet.
PEER_SAMPLE = 25
HOURLY = f"""
import logging, pandas as pd, polars as pl
from prophet import Prophet
from statsmodels.tsa.seasonal import MSTL
logging.disable()
table = pl.read_parquet(source, columns=["workload", "time", "cpu"])
names = table["workload"].unique().sort().sample({PEER_SAMPLE}, seed=0).to_list()
hourly = table.filter(pl.col("workload").is_in(names)).group_by(
    "workload", ds=pl.col("time").dt.truncate("1h").dt.replace_time_zone(None)
).agg(y=pl.max("cpu")).sort("ds")
series = [rows.select("ds", "y").to_pandas() for _, rows in hourly.group_by("workload")]
"""
PEERS = {
    "Prophet": "for s in series: Prophet().fit(s).predict(s[['ds']].tail(24) + pd.Timedelta('1D'))",
    "MSTL": "for s in series: len(s) > 336 and MSTL(s['y'].to_numpy(), periods=(24, 168)).fit()",
}


def measure(command: list) -> tuple[float, float, str]:
    """Wall seconds, peak GiB of the largest process, and the output."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        child = subprocess.Popen([str(part) for part in command], stdout=out, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        out.seek(0), errors.seek(0)
        if status:
            sys.exit(f"{command[:3]} failed:\n{errors.read()[-2000:]}")
        return seconds, usage.ru_maxrss / 2**20, out.read()


def in_python(setup: str, call: str, source: Path, home: Path) -> tuple[float, float]:
    _, peak, out = measure([sys.executable, "-c", TIMED.format(setup, call), source, home])
    return float(out.split()[-1]), peak


def command(*arguments: object) -> tuple[float, float]:
    return measure([Path(sys.executable).with_name("slackwater"), *arguments])[:2]


def show(size: object, what: str, way: str, seconds: float, peak: float) -> None:
    print(f"{size:>7} {what:<22} {way:<8} {seconds:8.2f} s {peak:6.2f} GiB", flush=True)


def write_fleet(original: Path, size: int, folder: Path) -> None:
    table = pl.read_parquet(original).sort("workload", "time")
    names = table["workload"].unique().sort().sample(fraction=1, shuffle=True, seed=0).to_list()
    folder.mkdir()
    for copy, first in enumerate(range(0, size, len(names))):
        chosen = table.filter(pl.col("workload").is_in(names[: size - first]))
        if size > len(names):
            chosen = without_gaps(chosen, copy)
        chosen.write_parquet(folder / f"{copy}.parquet")


def without_gaps(table: pl.DataFrame, copy: int) -> pl.DataFrame:
    """Thirty full days for each workload: its own readings in a loop, begun `copy` days in."""
    steps, lengths = np.arange(30 * 288), table["workload"].rle().struct.field("len").to_numpy()
    rows = (np.cumsum(lengths) - lengths)[:, None] + (steps + copy * 288) % lengths[:, None]
    offsets = pl.Series(np.tile(steps * 300_000, len(lengths))).cast(pl.Duration("ms"))
    times = offsets + table["time"].min()
    return table[rows.ravel().astype(int)].with_columns(pl.col("workload") + f".{copy}", time=times)


def time_features(size: int, scratch: Path, args: argparse.Namespace) -> None:
    source, ingested, home = scratch / "fleet", scratch / "ingested", scratch / "home"
    measure([sys.executable, __file__, args.fleet, "--write", size, source])
    command("ingest", source, "--home", ingested)
    for feature in args.features:
        arguments, call, asset = FEATURES[feature]
        arguments = [*(part.format(source=source) for part in arguments), "--home", home]
        for way in args.ways:
            shutil.rmtree(home, ignore_errors=True)
            if feature not in ("ingest", "run"):
                shutil.copytree(ingested, home)
            if way == "command":
                show(size, feature, way, *command(*arguments))
            elif way == "python":
                setup = f"from slackwater import {feature}"
                show(size, feature, way, *in_python(setup, call, source, home))
            elif asset:  # `run` goes through Dagster already
                show(
                    size,
                    feature,
                    way,
                    *in_python(DAGSTER.format(asset=asset), MATERIALIZE, source, home),
                )
            if (feature, way) == ("run", "command"):
                show(size, "run, nothing new", way, *command(*arguments))
                report = home / "reports/fleet/index.html"
                print(f"{size:>7} report {report.stat().st_size / 1e6:.1f} MB")
    for name, loop in PEERS.items():
        seconds, peak = in_python(HOURLY, loop, source / "0.parquet", home)
        show(size, f"{name}, each workload", "peer", seconds * size / PEER_SAMPLE, peak)


def time_startup(home: Path) -> None:
    runs = {
        "import duckdb, polars": lambda: measure([sys.executable, "-c", "import duckdb, polars"])[
            :2
        ],
        "--help": lambda: command("--help"),
        "sql": lambda: command("sql", "SELECT count(*) FROM workloads", "--home", home),
    }
    for name, run in runs.items():
        show("", name, "best of 5", *min(run() for _ in range(5)))


def time_csv(folder: Path, scratch: Path) -> None:
    source = scratch / "csv"
    source.mkdir()
    files = sorted(folder.rglob("*.csv"))
    for number in range(1250):
        shutil.copyfile(files[number % len(files)], source / f"{number}.csv")
    os.sync()  # or the ingest, which flushes its files, would wait for these copies too
    show(1250, "ingest CSV", "command", *command("ingest", source, "--home", scratch / "home"))
    setup = "import pandas as pd; from pathlib import Path"
    show(
        1250, "pandas CSV to Parquet", "peer", *in_python(setup, PANDAS, source, scratch / "pandas")
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("fleet", type=Path, help="gridded readings of 25 workloads or more")
    parser.add_argument("--bitbrains", type=Path, help="a folder of Bitbrains' CSV files")
    parser.add_argument("--sizes", type=int, nargs="*", default=[25, 1250, 12_500])
    parser.add_argument("--features", nargs="+", default=list(FEATURES), choices=FEATURES)
    parser.add_argument("--ways", nargs="+", default=["command", "python", "dagster"])
    # A child's peak memory starts from its parent's, so fleets are made in a process of their own.
    parser.add_argument("--write", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.write:
        return write_fleet(args.fleet, int(args.write[0]), Path(args.write[1]))
    if args.bitbrains:
        with tempfile.TemporaryDirectory() as scratch:
            time_csv(args.bitbrains, Path(scratch))
    for size in args.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            time_features(size, Path(scratch), args)
            if size == args.sizes[0]:
                time_startup(Path(scratch) / "ingested")


if __name__ == "__main__":
    main()
