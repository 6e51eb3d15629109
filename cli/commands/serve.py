import gc
import logging
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import slackwater
from slackwater.cli import options
from slackwater.cli.options import text_option
from slackwater.cli.output import printable, say

BundleOption = Annotated[
    Path | None, text_option("An exported bundle. Default: the home's.", "DIR")
]
EventsOption = Annotated[
    Path | None, text_option("The journal of events. Default: beside the bundle.", "FILE")
]


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def command(
    bundle: BundleOption = None,
    home: options.HomeOption = None,
    trace: options.TraceOption = None,
    port: Annotated[int | None, text_option("The port. Default: 8321.")] = None,
    address: Annotated[
        str | None, text_option("Where to listen. Default: 127.0.0.1; others need a token.")
    ] = None,
    token_file: Annotated[
        Path | None,
        text_option("A file with the bearer token. Default: $SLACKWATER_TOKEN.", "FILE"),
    ] = None,
    events: EventsOption = None,
    kubeconfig: Annotated[
        str | None, text_option("Be this cluster's scheduler extender.", "FILE|in-cluster")
    ] = None,
    policy: Annotated[str | None, text_option("The extender's policy. Default: joint.")] = None,
    slurm: Annotated[bool, typer.Option("--slurm", help="Take events from squeue.")] = False,
    write_config: Annotated[
        Path | None,
        text_option("Only write the files for schedulers, Prometheus and Grafana.", "DIR"),
    ] = None,
    assignments: options.SetOption = None,
) -> None:
    """Answer schedulers over HTTP, and learn from their events.

    Example: slackwater serve --bundle bundle --port 8321
    """
    given = {"port": port, "address": address, "token_file": token_file and str(token_file)}
    chosen = given | {"kubeconfig": kubeconfig, "policy": policy, "slurm": slurm or None}
    settings = options.settings_from(assignments, serve=chosen)
    if write_config:
        from slackwater.pipelines.api.serve import serve_settings
        from slackwater.serving.config_files import write_config_files
        from slackwater.serving.server import url_of

        serving = serve_settings(home, settings, {})
        paths = write_config_files(write_config, url_of(serving, serving.port))
        say(f"Wrote {', '.join(path.name for path in paths)} to {write_config}.")
        return
    handler = logging.StreamHandler()
    handler.setFormatter(_Printable("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("slackwater.serve").setLevel(logging.INFO)
    with (
        slackwater.serve(
            bundle=bundle, home=home, trace=trace, events=events, settings=settings
        ) as server,
        suppress(KeyboardInterrupt),
    ):
        # A scheduler is waiting, so neither a search for cycles nor another thread may take long.
        gc.freeze()
        sys.setswitchinterval(0.001)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        say(f"Serving {server.service.folder} at {server.url}; /docs lists the calls.")
        server.wait()
