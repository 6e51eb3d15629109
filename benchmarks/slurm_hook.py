"""How long job_submit.lua delays sbatch, when the service answers, is down and hangs.

The hook's pause after a failure is switched off, so that every submission pays the worst case.

Usage: python benchmarks/slurm_hook.py (as root)
"""

import socket
import tempfile
import time
from pathlib import Path

import numpy as np
from services import exported, serving, slurm_cluster

from slackwater.serving.config_files import config_files
from slackwater.warehouse.synthetic.jobs import generate


def submission_ms(slurm) -> float:
    began_s = time.perf_counter()
    slurm.submit("true", "--hold")
    return 1000 * (time.perf_counter() - began_s)


def compare(state: str, plain, hooked) -> None:
    alone, helped = np.array([[*map(submission_ms, (plain, hooked))] for _ in range(40)]).T
    delays = helped - np.median(alone)
    print(f"{state}: a delay of {np.median(delays):.0f} ms, and at most {delays.max():.0f} ms")


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        serving(exported(generate(0, 1000), Path(scratch))) as (process, client),
        slurm_cluster(Path(scratch, "plain")) as plain,
    ):
        hook = config_files(f"http://127.0.0.1:{client.port}")["job_submit.lua"]
        files = {"job_submit.lua": hook.replace("os.time() + PAUSE_S", "0")}
        settings = {"JobSubmitPlugins": "lua"}
        with slurm_cluster(Path(scratch, "hooked"), settings=settings, files=files) as hooked:
            compare("answering", plain, hooked)
            process.kill()
            compare("down", plain, hooked)
            with socket.create_server(("127.0.0.1", client.port)):
                compare("hung", plain, hooked)


if __name__ == "__main__":
    main()
