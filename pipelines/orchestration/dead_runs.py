"""Failing the runs whose process is gone. They would otherwise hold the queue's places for ever."""

import socket
import time

import dagster as dg
import psutil

_TAG = "slackwater/process"
_START_S = 300  # a run that has named no process by then never began
_UNDER_WAY = [dg.DagsterRunStatus[name] for name in ("STARTING", "STARTED", "CANCELING")]


def _name(process: psutil.Process) -> str:
    return f"{process.pid} {process.create_time():.0f} {socket.gethostname()}"


def note_process(instance: dg.DagsterInstance, run_id: str) -> None:
    instance.add_run_tags(run_id, {_TAG: _name(psutil.Process())})


def fail_dead_runs(instance: dg.DagsterInstance) -> None:
    """Only for a home's own instance, in which every run is ours."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=_UNDER_WAY)):
        if name := record.dagster_run.tags.get(_TAG):
            is_dead = _is_gone(*name.split(" ", 2))
        else:
            is_dead = record.update_timestamp.timestamp() < time.time() - _START_S
        if is_dead:
            instance.report_run_failed(record.dagster_run, "Its process was stopped.")


def _is_gone(pid: str, created_s: str, host: str) -> bool:
    """A process on another machine is given the benefit of the doubt."""
    if host != socket.gethostname():
        return False
    try:
        process = psutil.Process(int(pid))
        is_another = abs(process.create_time() - float(created_s)) > 2
        return is_another or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
