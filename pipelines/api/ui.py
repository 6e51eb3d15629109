import socket
import subprocess
from pathlib import Path
from threading import Thread

from slackwater.core.errors import InputError
from slackwater.pipelines.orchestration.instance import ui_command
from slackwater.pipelines.orchestration.report_link import ADDRESS_VARIABLE, serve_reports
from slackwater.warehouse.home import Home


def ui(*, home: Path | str | None = None, port: int = 3000) -> subprocess.Popen[bytes]:
    """Start Dagster's UI at http://127.0.0.1:`port`. Terminate the process to stop it."""
    folder = Home(home)
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise InputError(f"port {port} cannot be used ({error.strerror}); give --port") from None
    command, environment = ui_command(folder, port)
    reports, environment[ADDRESS_VARIABLE] = serve_reports(folder.reports_path, port + 1)
    dagster = subprocess.Popen(command, env=environment)

    def stop_with_dagster() -> None:
        dagster.wait()
        reports.shutdown()
        reports.server_close()

    Thread(target=stop_with_dagster, daemon=True).start()
    return dagster
