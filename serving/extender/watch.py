"""Following a list of objects on the API server: list, watch, and start over on a fault."""

import json
import logging
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx
from kubernetes import client, config

from slackwater.core.errors import InputError
from slackwater.serving.extender.objects import Json

log = logging.getLogger("slackwater.serve")
IN_CLUSTER = "in-cluster"
WATCH_S = 20  # the server then ends the watch, so a silent connection is soon found out
RETRY_S = 1
_PAGE = 250


class ApiServer:
    """It only reads. Credentials that expire are renewed by the Kubernetes client library."""

    def __init__(self, kubeconfig: str) -> None:
        self._access = access = client.Configuration()
        try:
            if kubeconfig == IN_CLUSTER:
                config.load_incluster_config(access)
            else:
                config.load_kube_config(kubeconfig, None, access, persist_config=False)
            self._trust()
        except Exception as error:  # its message may quote the file's secrets
            cause = f"it gives no access to a cluster ({type(error).__name__})"
            raise InputError.at(kubeconfig, cause) from None

    def _trust(self) -> ssl.SSLContext:
        access = self._access
        trust = ssl.create_default_context(cafile=access.ssl_ca_cert)
        if not access.verify_ssl:
            trust.check_hostname, trust.verify_mode = False, ssl.CERT_NONE
        if access.cert_file:
            trust.load_cert_chain(access.cert_file, access.key_file)
        return trust

    @contextmanager
    def get(self, path: str, parameters: Mapping[str, Any]) -> Iterator[httpx.Response]:
        access = self._access
        headers = {each["key"]: each["value"] for each in access.auth_settings().values()}
        name = {"sni_hostname": access.tls_server_name} if access.tls_server_name else None
        with (
            httpx.Client(verify=self._trust(), timeout=WATCH_S + 10, trust_env=False) as http,
            http.stream(
                "GET", access.host + path, params=parameters, headers=headers, extensions=name
            ) as response,
        ):
            if not response.is_success:
                raise ConnectionError(f"it answered {response.status_code}")
            yield response


class Watch:
    """`replace` gets the whole list, and `change` each object with whether it is still there."""

    def __init__(
        self,
        server: ApiServer,
        path: str,
        selector: str,
        replace: Callable[[Iterator[Json]], None],
        change: Callable[[Json, bool], None],
    ) -> None:
        self._server, self._path, self._selector = server, path, {"fieldSelector": selector}
        self._replace, self._change = replace, change
        self._version = ""
        self.is_current = False

    def run(self, stop: threading.Event) -> None:
        failures = 0
        while not stop.is_set():
            try:
                self._replace(self._list())
                self.is_current = True
                while not stop.is_set():
                    self._watch(stop)
                    failures = 0
            except Exception as error:
                self.is_current = False
                if not failures and not stop.is_set():
                    log.warning("Cannot follow %s, and will keep trying: %r", self._path, error)
                stop.wait(RETRY_S * 2 ** min(failures, 4))
                failures += 1

    def _list(self) -> Iterator[Json]:
        place = ""
        while True:
            parameters = self._selector | {"limit": _PAGE, "continue": place}
            with self._server.get(self._path, parameters) as response:
                page = json.loads(response.read())
            yield from page["items"]
            self._version = page["metadata"]["resourceVersion"]
            if not (place := page["metadata"].get("continue")):
                return

    def _watch(self, stop: threading.Event) -> None:
        parameters = {"watch": 1, "allowWatchBookmarks": 1, "timeoutSeconds": WATCH_S}
        parameters |= {"resourceVersion": self._version} | self._selector  # type: ignore[arg-type]
        with self._server.get(self._path, parameters) as response:
            for line in _lines(response):
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise ConnectionError(event["object"].get("message"))
                if stop.is_set():
                    return
                if event["type"] != "BOOKMARK":
                    self._change(event["object"], event["type"] != "DELETED")
                self._version = event["object"]["metadata"]["resourceVersion"]


def _lines(response: httpx.Response) -> Iterator[bytes]:
    """`iter_lines` would also split at the Unicode line breaks inside an annotation."""
    rest = b""
    for chunk in response.iter_bytes():
        *whole, rest = (rest + chunk).split(b"\n")
        yield from whole
