import subprocess
from pathlib import Path

from slackwater.pipelines.orchestration.instance import ui_command
from slackwater.warehouse.home import Home


def ui(*, home: Path | str | None = None, port: int = 3000) -> subprocess.Popen[bytes]:
    """Start Dagster's UI at http://127.0.0.1:`port`. Terminate the process to stop it."""
    command, environment = ui_command(Home(home), port)
    return subprocess.Popen(command, env=environment)
