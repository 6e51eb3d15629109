"""Damage sound inputs at random. Each must then be read, or refused with a message.

`uv run python tests/fuzzing.py 5000` is the long version of test_fuzz.py.
"""

import math
import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from job_logs import SACCT, SWF

from slackwater.core.errors import InputError
from slackwater.core.hosts import parse_host
from slackwater.core.settings.ingest import IngestSettings
from slackwater.core.units import parse_duration, parse_quantity, parse_share
from slackwater.warehouse.ingest.intake import read_files
from slackwater.warehouse.parsing.files import SourceFile
from slackwater.warehouse.readers import assign_readers

USAGE = """workload,time,cpu,memory,oom
a,2024-01-01T00:00:00Z,250m,512Mi,false
a,2024-01-01T00:05:00Z,1.5,1e9,true
"b, c",2024-01-01T00:05:00Z,2,,
"""
FILES = {"sacct": SACCT, "swf": SWF, "table": USAGE}
TEXTS = {
    "host": (parse_host, "cpu=64,memory=512Gi,workloads=110,gpu=8,price=9.5,labels=a|b,count=3"),
    "quantity": (parse_quantity, "1.5e2Gi"),
    "duration": (parse_duration, "36.5h"),
    "share": (parse_share, "0.5%"),
}
ODD = [
    *("", " ", "-1", "0", "-0", "1e308", "1e999", "nan", "inf", "9" * 30, "9" * 400, ".", "1,5"),
    *("|", ";", ",", '"', "=", ":", "-", "_[", "]", "%", "\n", "\r", "\0", "\u0663", "\u00b2"),
    *("None", "any", "9999-12-31T23:59:59", "0000-01-01T00:00:00", "1_[9-1]", "99999999999-0:0:00"),
]


def damaged(text, rng):
    pieces = re.split(rng.choice([r"([|,=\s])", r"(\W)", r"(\d)"]), text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(pieces))
        pieces[at] = rng.choice([rng.choice(ODD), rng.choice(pieces), pieces[at] + rng.choice(ODD)])
    whole = "".join(pieces)
    return whole[: rng.randint(0, len(whole))] if rng.random() < 0.1 else whole


def check_text(name, text):
    value = TEXTS[name][0](text)
    amounts = [value.cpu, value.memory or 1, value.gpu] if name == "host" else [value]
    assert all(amount >= 0 for amount in amounts)
    assert name == "host" or math.isfinite(value)


def check_file(name, text, folder):
    (folder / name).write_text(text, "utf-8")
    settings = IngestSettings(format=name)
    assigned, _ = assign_readers(name, [SourceFile(name, folder / name)], settings, folder)
    intake = read_files(assigned, assigned, {name: 1}, settings, folder)
    assert intake.read == intake.used + len(intake.rejected())
    for jobs in intake.tables["workloads"]:
        assert not (jobs["ended"] < jobs["submitted"]).any() and not jobs["workload"].has_nulls()
        assert not (jobs["cpu_request"].is_infinite() | (jobs["cpu_request"] < 0)).any()
    for readings in intake.readings.buckets():
        assert readings["time"].is_not_null().all()


def fuzz(name, count, folder, seed=0):
    rng, outcomes = random.Random(seed), Counter()
    for _ in range(count):
        text = damaged(FILES[name] if name in FILES else TEXTS[name][1], rng)
        try:
            check_file(name, text, folder) if name in FILES else check_text(name, text)
            outcomes["read"] += 1
        except InputError:
            outcomes["refused"] += 1
        except BaseException as error:
            error.add_note(f"The input was {text!r}")
            raise
    return outcomes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for kind in [*TEXTS, *FILES]:
            print(kind, dict(fuzz(kind, int(sys.argv[1]), Path(scratch), seed=1)), flush=True)
