"""A real Slurm cluster of one node on loopback. It needs root, and runs its jobs for real.

with slurm_cluster(tmp_path, cores=4) as slurm:
    job = slurm.submit("sleep 1", "--time=5", "--job-name=nightly")
    slurm.wait_for(job, "COMPLETED")
"""

import os
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import pytest
from servers.programs import free_port, require, running, wait_until

# Daemons listen on the address of the host's name, so each gets the name `localhost`.
AS_LOCALHOST = ["unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh"]


class Slurm:
    """`environment` points Slurm's commands at this cluster."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {"SLURM_CONF": str(folder / "slurm.conf"), "TZ": "UTC"}

    def run(self, *command, check=True):
        """A finished command such as `squeue`, with its `stdout` and `stderr`."""
        done = subprocess.run(
            [str(part) for part in command],
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
        )
        if check and done.returncode:
            raise RuntimeError(done.stderr)
        return done

    def submit(self, script, *options):
        """The new job's id."""
        return self.run("sbatch", "--parsable", *options, "--wrap", script).stdout.strip()

    def field(self, job, name):
        """One of squeue's `--Format` fields, also of a job that has just ended."""
        return self.run("squeue", "-h", "-tall", f"-j{job}", f"-O{name}:200").stdout.strip()

    def wait_for(self, job, state):
        wait_until(lambda: self.field(job, "State") == state, f"job {job} to be {state}", every=0.2)

    def daemon(self, *command, ready):
        log = self.folder / f"{command[0]}.log"
        return running([*AS_LOCALHOST, *command], log, ready, env=self.environment)


def _listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


def _write(path, settings, *lines):
    lines = (*(f"{key}={value}" for key, value in settings.items()), *lines)
    path.write_text("\n".join(lines) + "\n")
    path.chmod(0o600 if path.name == "slurmdbd.conf" else 0o644)


def _start_accounting(slurm, stack):
    """MariaDB and slurmdbd, for `sacct`. Returns the lines that slurm.conf needs."""
    require("mariadbd", "mariadb-install-db", "slurmdbd", "sacct")
    folder, database, port = slurm.folder, free_port(), free_port()
    own = ["--no-defaults", f"--datadir={folder}/db", "--user=root", "--innodb-log-file-size=8M"]
    slurm.run("mariadb-install-db", *own, "--skip-test-db")
    own += ["--skip-grant-tables", "--bind-address=127.0.0.1", f"--port={database}", "--socket=s"]
    stack.enter_context(slurm.daemon("mariadbd", *own, ready=lambda: _listens(database)))
    settings = {
        "AuthType": "auth/none",
        "CommunicationParameters": "NoInAddrAny",
        "DbdHost": "localhost",
        "DbdPort": port,
        "PidFile": folder / "slurmdbd.pid",
        "SlurmUser": "root",
        "StorageType": "accounting_storage/mysql",
        "StorageHost": "127.0.0.1",
        "StoragePort": database,
        "StorageUser": "root",
    }
    _write(folder / "slurmdbd.conf", settings)
    stack.enter_context(slurm.daemon("slurmdbd", "-D", ready=lambda: _listens(port)))
    return {
        "AccountingStorageType": "accounting_storage/slurmdbd",
        "AccountingStorageHost": "localhost",
        "AccountingStoragePort": port,
    }


@contextmanager
def slurm_cluster(folder, cores=4, settings=None, files=None, accounting=False):
    """`settings` are added to slurm.conf, and `files`, such as job_submit.lua, lie beside it.

    Skips a test if Slurm is missing or cannot be run.
    """
    require("slurmctld", "slurmd", "sbatch", "unshare")
    if subprocess.run([*AS_LOCALHOST, "true"], capture_output=True).returncode:
        pytest.skip("Slurm's daemons need root, and a host name of their own")
    for name in ("state", "spool"):
        (folder / name).mkdir(parents=True)
    for name, text in (files or {}).items():
        (folder / name).write_text(text)
    slurm, port = Slurm(folder), free_port()
    usual = {
        "ClusterName": "test",
        "SlurmctldHost": "localhost(127.0.0.1)",
        "SlurmctldPort": port,
        "SlurmdPort": free_port(),
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "AuthType": "auth/none",
        "CredType": "cred/none",
        "SlurmUser": "root",
        "StateSaveLocation": folder / "state",
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdPidFile": folder / "slurmd.pid",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "MpiDefault": "none",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SlurmdParameters": "config_overrides",
        "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0",
        "ReturnToService": 2,
    }
    node = f"NodeName=localhost NodeAddr=127.0.0.1 CPUs={cores} RealMemory=64000"
    partition = "PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP"

    def idle():
        return slurm.run("sinfo", "-h", "-o%T", check=False).stdout.strip() == "idle"

    with ExitStack() as stack:
        usual |= _start_accounting(slurm, stack) if accounting else {}
        _write(folder / "slurm.conf", usual | (settings or {}), node, partition)
        stack.enter_context(slurm.daemon("slurmctld", "-D", "-i", ready=lambda: _listens(port)))
        stack.enter_context(slurm.daemon("slurmd", "-D", ready=idle))
        try:
            yield slurm
        finally:  # jobs would outlive the daemons
            slurm.run("scancel", "--user=root", check=False)
            wait_until(lambda: not slurm.run("squeue", "-h").stdout, "jobs to end", every=0.2)
