from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from slackwater.core.errors import InputError
from slackwater.core.registry import Registry
from slackwater.core.settings.ingest import IngestSettings
from slackwater.pipelines.api.run import Run, finish_run
from slackwater.pipelines.runner import HomePath
from slackwater.warehouse.home import Home
from slackwater.warehouse.ingest.source import Ingested, ingest_source
from slackwater.warehouse.trace import Trace

SEED = 0
GENERATORS: Registry[Callable[[int], pl.DataFrame]] = Registry(
    "generator", "slackwater.warehouse.synthetic", "generate"
)


def demo(*, home: HomePath = None, trace: str = "demo") -> Run:
    """Generate a synthetic cluster with every kind of input, and run everything on it."""
    return finish_run(ingest_demo(Home(home), trace), home)


def ingest_demo(home: Home, trace: str = "demo") -> Ingested:
    exists = trace in home.manifest().traces
    if exists and not Trace.open(home, trace).info.synthetic:
        raise InputError(f"the trace {trace} holds your own data; give the demo another --trace")
    with TemporaryDirectory() as scratch:
        source = Path(scratch) / "synthetic"
        source.mkdir()
        for name, generate in GENERATORS.all().items():
            generate(SEED).write_parquet(source / f"{name}.parquet")
        settings = IngestSettings(memory_kind="held")
        return ingest_source(home, source, trace, settings, facts={"synthetic": True})
