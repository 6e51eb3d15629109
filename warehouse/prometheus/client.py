"""One range query at a time, with bounded retries and no silent partial answer."""

import json
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from slackwater.core.errors import InputError
from slackwater.core.settings.prometheus import PrometheusSettings
from slackwater.core.units import MIB
from slackwater.warehouse.prometheus.access import request_headers, tls_context
from slackwater.warehouse.prometheus.responses import doubts, without_samples
from slackwater.warehouse.retry import TRANSIENT_STATUSES, TransientError, with_retries

MAX_BYTES = 256 * MIB
_CONNECT_S = 10
# Thanos and VictoriaMetrics would otherwise answer with what they could reach.
_WHOLE_ANSWERS = {"partial_response": "false", "deny_partial_response": "1"}
_OVER_A_LIMIT = re.compile(
    r"too many samples|maxSamples|not enough memory|ResourceExhausted"
    r"|max-(estimated-)?(chunks|memory)|maximum number of chunks"
    r"|max-series-per-query|max-(total-)?query-length",
    re.IGNORECASE,
)
_NO_STORE = "No StoreAPIs matched"
_SHOWN = 200  # characters from each end of an error; VictoriaMetrics gives the cause last
_HINTS = {
    401: "set prometheus.token_env or username and password_env; Mimir needs prometheus.tenant",
    403: "these credentials, or this prometheus.tenant, may not query",
    404: "check the base path: /prometheus for Mimir, /select/0/prometheus for VictoriaMetrics",
}


class TooLarge(InputError):
    """A shorter range may succeed."""


class NoStore(InputError):
    """Thanos has no store for the range, which may lie before its retention."""


class Client:
    def __init__(self, url: str, settings: PrometheusSettings) -> None:
        self._url, self._settings, self._reached = url, settings, False
        self._flags = {"dedup": "true"} | ({} if settings.allow_partial else _WHOLE_ANSWERS)
        headers, self._secrets = request_headers(settings)
        # Redirects are not followed, so credentials go to this server alone.
        self._http = httpx.Client(
            headers=headers,
            verify=tls_context(settings),
            timeout=httpx.Timeout(settings.timeout + 1, connect=_CONNECT_S),
        )

    def close(self) -> None:
        self._http.close()

    def query_range(
        self, query: str, first_s: int, last_s: int, step_s: int, *, may_shrink: bool = False
    ) -> bytes:
        """The answer's JSON. Both ends are included."""
        form = {"query": query, "start": first_s, "end": last_s, "step": step_s}
        return self._ask("query_range", form, may_shrink)

    def query(self, query: str, time_s: int) -> bytes:
        return self._ask("query", {"query": query, "time": time_s}, may_shrink=False)

    def _ask(self, path: str, form: dict[str, Any], may_shrink: bool) -> bytes:
        def attempt() -> bytes:
            reply, body = self._post(path, form | self._flags)
            # Google's service refuses the flags that it does not know.
            if reply.status_code == 400 and any(flag.encode() in body for flag in self._flags):
                self._flags = {}
                reply, body = self._post(path, form)
            return self._checked(reply, body)

        form["timeout"] = f"{self._settings.timeout}s"
        try:
            return with_retries(attempt, self._settings.retries, retry_timeouts=not may_shrink)
        except TransientError as timeout:
            raise TooLarge(str(timeout)) from None

    def _post(self, path: str, form: dict[str, Any]) -> tuple[httpx.Response, bytes]:
        deadline = time.monotonic() + self._settings.timeout + _CONNECT_S
        body = bytearray()
        try:
            with self._http.stream("POST", f"{self._url}/api/v1/{path}", data=form) as reply:
                self._reached = True
                for part in reply.iter_bytes():
                    body += part
                    if len(body) > MAX_BYTES:
                        raise TooLarge(f"the answer is over {MAX_BYTES // MIB} MiB")
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
                return reply, bytes(body)
        except httpx.ReadTimeout:
            raise TransientError("no answer within prometheus.timeout", timed_out=True) from None
        except httpx.RequestError as error:
            cause = f"no answer ({self._shown(error) or type(error).__name__})"
            unreachable = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            raise (InputError if unreachable and not self._reached else TransientError)(
                cause
            ) from None

    def _checked(self, reply: httpx.Response, body: bytes) -> bytes:
        answer, code = _envelope(body), reply.status_code
        if any(_NO_STORE in text for text in (str(answer.get("error")), *doubts(answer))):
            raise NoStore(f"HTTP {code}: {_NO_STORE}; a store of Thanos may be down")
        if code == 200 and answer.get("status") == "success":
            if (found := doubts(answer)) and not self._settings.allow_partial:
                raise TransientError(
                    f"the answer may be incomplete ({self._shown(found[0])}); "
                    "prometheus.allow_partial accepts such answers"
                )
            return body
        if reply.is_redirect:
            raise InputError(f"HTTP {code}: it redirects; give the address of the API itself")
        if code == 200 and not answer:
            if body.lstrip().startswith(b"{"):
                raise TransientError("the answer is cut short or damaged")
            raise InputError("the answer is not from a Prometheus API; is it a login page?")
        detail = answer.get("error") or body[:4096].decode("utf-8", "replace")
        cause = "; ".join(filter(None, [f"HTTP {code}: {self._shown(detail)}", _HINTS.get(code)]))
        if code not in _HINTS and _OVER_A_LIMIT.search(str(detail)):
            raise TooLarge(cause)
        timed_out = code == 503 or answer.get("errorType") == "timeout"
        if timed_out or code in TRANSIENT_STATUSES:
            raise TransientError(cause, _retry_after_s(reply), timed_out=timed_out)
        raise InputError(cause)

    def _shown(self, detail: object) -> str:
        """Servers and proxies echo what they were sent."""
        text = str(detail)
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        text = " ".join(text.split())
        return f"{text[:_SHOWN]} ... {text[-_SHOWN:]}" if len(text) > 2 * _SHOWN else text


def _envelope(body: bytes) -> dict[str, Any]:
    """The answer without its samples; empty if it is not JSON, as a proxy's errors are not."""
    try:
        answer = json.loads(without_samples(body)[0])
    except (ValueError, RecursionError):
        return {}
    return answer if isinstance(answer, dict) else {}


def _retry_after_s(reply: httpx.Response) -> float:
    text = reply.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(text))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(text).timestamp() - time.time())
    return 0.0
