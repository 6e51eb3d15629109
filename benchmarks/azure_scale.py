"""What a reading costs in the shape of Azure's 2019 trace. The files are synthetic.

Usage: python benchmarks/azure_scale.py [FOLDER]

Like the real ones, they list 2.7 million VMs, and each part has ten million readings of the
227,000 that are running, in the order of time. FOLDER keeps them for another run.
"""

import base64
import gzip
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from processes import command, measure

VMS, RUNNING, STEPS, PARTS = 2_695_548, 227_000, 44, 3
READINGS = 1_942_780_023


def write(folder: Path) -> None:
    def save(name: str, **columns: object) -> None:
        with gzip.open(folder / f"{name}.csv.gz", "wb", compresslevel=1) as file:
            file.write(pl.DataFrame(columns).write_csv(include_header=False).encode())

    def names(count: int) -> pl.Series:
        text = base64.b64encode(random.bytes(48 * count)).decode()
        return pl.Series([text[at : at + 64] for at in range(0, len(text), 64)])

    random = np.random.default_rng(0)
    folder.mkdir(parents=True)
    vms, tenants = names(VMS), names(6687).sample(VMS, with_replacement=True, seed=0)
    sizes = {"kind": "Unknown", "cores": 4, "memory": 8}
    usage = {"highest": 90.0, "mean": 10.0, "p95": 50.0}
    save("vmtable", vm=vms, sub=tenants, dep=tenants, born=0, end=2_591_700, **usage, **sizes)
    running = vms.sample(RUNNING, seed=0).gather(np.tile(np.arange(RUNNING), STEPS))
    for part in range(PARTS):
        seconds = np.repeat(300 * (part * STEPS + np.arange(STEPS)), RUNNING)
        mean = random.uniform(0, 50, len(seconds))
        save(f"readings-{part}", time=seconds, vm=running, low=mean / 2, high=2 * mean, mean=mean)


def main(folder: Path, scratch: Path) -> None:
    if not folder.exists():
        measure(sys.executable, __file__, "--write", folder)
    costs = []
    for parts in (1, PARTS):
        source, home = scratch / f"source-{parts}", scratch / f"home-{parts}"
        source.mkdir()
        for name in ("vmtable", *(f"readings-{part}" for part in range(parts))):
            (source / f"{name}.csv.gz").symlink_to(folder.resolve() / f"{name}.csv.gz")
        cost = command("ingest", source, "--home", home)
        stored = sum(path.stat().st_size for path in home.glob("data/readings/*"))
        print(f"{parts} part(s): {cost.seconds:.0f} s, {cost.peak_gib:.1f} GiB at most", flush=True)
        costs.append(np.array([cost.seconds, stored]))
        shutil.rmtree(home)
    seconds, stored = (costs[1] - costs[0]) / ((PARTS - 1) * RUNNING * STEPS)
    print(f"A further reading: {seconds * 1e6:.2f} microseconds, {stored:.0f} bytes stored")
    print(f"All {READINGS:,}: {seconds * READINGS / 3600:.1f} h, {stored * READINGS / 1e9:.0f} GB")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        write(Path(sys.argv[2]))
    else:
        with TemporaryDirectory() as temporary:
            main(Path(*sys.argv[1:2] or [temporary, "files"]), Path(temporary))
