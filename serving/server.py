"""The running service: uvicorn, and the threads that keep its state current."""

import logging
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Self

import uvicorn

from slackwater.bundle.as_of import Bundle
from slackwater.core.errors import InputError, SlackwaterError
from slackwater.core.settings.serve import ServeSettings
from slackwater.serving.app import create_app
from slackwater.serving.guard import read_token
from slackwater.serving.metrics import Metrics
from slackwater.serving.service import Service
from slackwater.serving.slurm.feed import Feed
from slackwater.warehouse.home import Home

log = logging.getLogger("slackwater.serve")
REFRESH_S = 0.5
_KEEP_ALIVE_S = 120  # longer than Go's client keeps an idle connection, so that it closes first


def url_of(settings: ServeSettings, port: int) -> str:
    """Where a program on this machine finds the service."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.address, settings.address)
    return f"http{'s' * bool(settings.cert_file)}://{f'[{host}]' if ':' in host else host}:{port}"


def _listen(settings: ServeSettings) -> socket.socket:
    try:
        family, *_, place = socket.getaddrinfo(settings.address, settings.port)[0]
        listener = socket.create_server(place, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"cannot listen on {settings.address}:{settings.port}: {cause}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _repeat(work: Callable[[], None], every_s: float, stop: threading.Event) -> None:
    """A fault is logged once, and the work goes on."""
    last = None
    while not stop.is_set():
        try:
            work()
            last = None
        except Exception as error:
            if last != (last := repr(error)) and not stop.is_set():
                log.warning("%s", error, exc_info=not isinstance(error, SlackwaterError))
        stop.wait(every_s)


class Server:
    """Answers at `url` until `stop`, or until the end of a `with` block."""

    def __init__(
        self,
        folder: Path,
        events: Path | None,
        home: Home | None,
        kind: type[Bundle],
        settings: ServeSettings,
    ) -> None:
        token = read_token(settings)
        self._stop = threading.Event()
        with ExitStack() as stack:
            self.service = service = Service(folder, events)
            stack.callback(service.close)
            tasks: list[Callable[[threading.Event], None]]
            tasks = [partial(_repeat, service.refresh, REFRESH_S)]
            self.extender = feed = None
            if settings.kubeconfig:  # its libraries take seconds to load
                from slackwater.serving.extender.extender import Extender
                from slackwater.serving.extender.watch import ApiServer

                api_server = ApiServer(settings.kubeconfig)
                self.extender = extender = Extender(service.bundle, kind, settings)
                tasks += extender.follow(api_server)
                tasks.append(partial(_repeat, lambda: extender.refresh(service.bundle), REFRESH_S))
            if settings.slurm:
                feed = Feed(service)
                tasks.append(partial(_repeat, feed.poll, settings.slurm_interval))
            metrics = Metrics(service, self.extender, feed, home, settings.max_series)
            config = uvicorn.Config(
                create_app(service, self.extender, metrics, settings, token),
                log_config=None,
                access_log=False,
                lifespan="off",
                ws="none",
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=_KEEP_ALIVE_S,
                timeout_graceful_shutdown=5,
                ssl_certfile=settings.cert_file,
            )
            try:
                config.load()
            except OSError as error:
                cause = f"it must hold a certificate and its key ({error.strerror})"
                raise InputError.at(settings.cert_file, cause) from None
            # Only now, so that a scheduler is refused at once rather than kept waiting.
            listener = stack.enter_context(_listen(settings))
            self.url = url_of(settings, listener.getsockname()[1])
            self._uvicorn = uvicorn.Server(config)
            self._thread = threading.Thread(
                target=self._uvicorn.run, args=([listener],), daemon=True
            )
            self._thread.start()
            for task in tasks:
                threading.Thread(target=task, args=(self._stop,), daemon=True).start()
            self._resources = stack.pop_all()

    def wait(self) -> None:
        self._thread.join()

    def stop(self) -> None:
        """Requests that are under way are answered first."""
        self._stop.set()
        self._uvicorn.should_exit = True
        self._thread.join()
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
