"""Real stores on loopback, filled with made-up series."""

import subprocess
from contextlib import contextmanager, suppress

import httpx
from prometheus.made_up import as_lines, as_openmetrics
from servers.programs import free_port, require, running


def _answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False


@contextmanager
def prometheus(folder, found):
    require("prometheus", "promtool")
    with (folder / "history.txt").open("w") as file:
        file.writelines(as_openmetrics(found))
    (folder / "prometheus.yml").write_text("{}")
    load = "promtool tsdb create-blocks-from --max-block-duration=500h openmetrics history.txt data"
    subprocess.run(load.split(), cwd=folder, check=True, capture_output=True)
    address = f"127.0.0.1:{free_port()}"
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command, url = ["prometheus", *options, f"--web.listen-address={address}"], f"http://{address}"
    with running(command, folder / "log", lambda: _answers(f"{url}/-/ready"), cwd=folder):
        yield url


@contextmanager
def victoria_metrics(folder, found):
    require("victoria-metrics")
    address = f"127.0.0.1:{free_port()}"
    options = [
        f"-httpListenAddr={address}",
        "-retentionPeriod=100y",
        f"-storageDataPath={folder}/d",
    ]
    url = f"http://{address}"
    with running(["victoria-metrics", *options], folder / "log", lambda: _answers(f"{url}/health")):
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
            http.post("/api/v1/import", content=as_lines(found)).raise_for_status()
            http.get("/internal/force_flush").raise_for_status()
        yield url
