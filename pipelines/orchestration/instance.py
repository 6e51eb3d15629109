"""The Dagster instance that lives in a home, so that the UI shows the command line's runs."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg

from slackwater.core.errors import HomeError, SlackwaterError
from slackwater.core.files import plain_path
from slackwater.pipelines.orchestration.dead_runs import fail_dead_runs
from slackwater.pipelines.orchestration.resource import RESOURCE_KEY, TRACE_PARTITIONS
from slackwater.warehouse.home import Home

_CONFIG = """\
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: 2
"""
# Capturing each step's output would take the terminal from the progress bars. The module is named
# as in the reference of dagster.yaml.
_NO_CAPTURE = {
    "module": "dagster.core.storage.noop_compute_log_manager",
    "class": "NoOpComputeLogManager",
}


@contextmanager
def _storage_faults(home: Home) -> Iterator[None]:
    """A disk can fill under Dagster's own databases, whose errors it wraps in others."""
    try:
        yield
    except (SlackwaterError, dg.Failure):
        raise
    except Exception as error:
        chain: list[BaseException] = [error]  # Dagster's chain of causes can lead back to itself
        while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
            chain.append(cause)
        cause = next((e for e in chain if isinstance(e, sqlite3.OperationalError | OSError)), None)
        if cause is None:
            raise
        raise HomeError(
            f"{home.dagster_path}: the run cannot be recorded ({cause}); is there space on the "
            "disk? What was computed is kept"
        ) from None


def open_instance(home: Home, **overrides: Any) -> dg.DagsterInstance:
    """The home's instance, with a partition for each of its traces."""
    # Two first runs must not both make the databases.
    with _storage_faults(home), home.draft(), home.lock("dagster"):
        config = home.dagster_path / "dagster.yaml"
        if not config.exists():
            config.parent.mkdir(exist_ok=True)
            config.write_text(_CONFIG)
        overrides |= {"telemetry": {"enabled": False}}  # even if the file was emptied or edited
        # Given a folder, this makes an ordinary persistent instance, and it takes overrides.
        instance = dg.DagsterInstance.local_temp(str(plain_path(home.dagster_path)), overrides)
        instance.add_dynamic_partitions(str(TRACE_PARTITIONS.name), list(home.manifest().traces))
    return instance


def forget_trace(home: Home, trace: str) -> None:
    """Delete a trace's partition and its runs, whose records hold figures of its data."""
    with _storage_faults(home), open_instance(home) as instance:
        for run_id in instance.get_run_ids(dg.RunsFilter(tags={"dagster/partition": trace})):
            instance.delete_run(run_id)
        instance.delete_dynamic_partition(str(TRACE_PARTITIONS.name), trace)
        if not home.manifest().traces:  # Dagster can forget an asset's last figures only for all
            instance.wipe_assets(instance.all_asset_keys())


def materialize(home: Home, trace: str) -> None:
    """Materialize every asset of a trace, in this process."""
    from slackwater.pipelines.definitions import defs, everything

    config = {
        "resources": {RESOURCE_KEY: {"config": {"home": str(home.path)}}},
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
    try:
        with _storage_faults(home), open_instance(home, compute_logs=_NO_CAPTURE) as instance:
            job = defs.resolve_job_def(everything.name)
            job.execute_in_process(config, instance=instance, partition_key=trace)
    except dg.Failure as failure:
        cause = failure.__cause__
        raise (
            cause if isinstance(cause, SlackwaterError) else HomeError(failure.description)
        ) from None
    except dg.DagsterError as error:  # a blocking check failed
        raise HomeError(f"{error}; `slackwater ui` shows the details") from None


def ui_command(home: Home, port: int) -> tuple[list[str], dict[str, str]]:
    """The command and environment that start Dagster's UI and daemon on loopback."""
    with open_instance(home) as instance:
        fail_dead_runs(instance)
    command = [
        sys.executable,
        "-m",
        "dagster",
        "dev",
        "--module-name",
        "slackwater.pipelines.definitions",
    ]
    environment = {
        "DAGSTER_HOME": str(plain_path(home.dagster_path)),
        "SLACKWATER_HOME": str(home.path),
        "DAGSTER_DISABLE_TELEMETRY": "1",
        # Its advice to use `dg dev` needs a project folder, which an installed package lacks.
        "PYTHONWARNINGS": "ignore:Function `dev_command` is superseded",
    }
    options = ["--host", "127.0.0.1", "--port", str(port), "--log-level", "warning"]
    return command + options, os.environ | environment
