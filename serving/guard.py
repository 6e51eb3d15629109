"""Who may call the service, and how much they may send."""

import asyncio
import hmac
import ipaddress
import os
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.types import Scope

from slackwater.core.errors import InputError
from slackwater.core.settings.serve import TOKEN_VARIABLE, ServeSettings
from slackwater.serving.bodies import Refusal

MIN_TOKEN = 16
BODY_TIMEOUT_S = 30
_OPEN = "/healthz"
_SCHEDULER = "/v1/extender/"


@lru_cache(maxsize=256)
def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def read_token(settings: ServeSettings) -> bytes | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip().encode() or None
    if settings.token_file:
        try:
            token = Path(settings.token_file).expanduser().read_bytes().strip()
        except OSError as error:
            raise InputError.at(settings.token_file, error.strerror or str(error)) from None
    if token is None and not is_loopback(settings.address):
        raise InputError(
            f"listening on {settings.address} needs a token; put one in ${TOKEN_VARIABLE}, or "
            "give --token-file"
        )
    if token is not None and (len(token) < MIN_TOKEN or not all(32 < c < 127 for c in token)):
        raise InputError(f"a token is one word of at least {MIN_TOKEN} ASCII characters")
    return token


def admit(scope: Scope, token: bytes | None) -> None:
    """Raises `Refusal`, unless the request may go on."""
    if scope["path"] == _OPEN:
        return
    headers = dict(scope["headers"])
    # A web page can make a browser call loopback, also under a name that the page controls.
    is_local = b"origin" not in headers and _names_loopback(headers.get(b"host", b"localhost"))
    if token is None:
        if not is_local:
            raise Refusal(None, "without a token, only programs on this machine are answered", 403)
        return
    scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), token):
        return
    is_direct = is_local and headers.keys().isdisjoint((b"forwarded", b"x-forwarded-for"))
    from_here = is_direct and scope.get("client") and is_loopback(scope["client"][0])
    if not (from_here and scope["path"].startswith(_SCHEDULER)):  # which cannot send a token
        raise Refusal("Authorization", "give the service's token, as Bearer TOKEN", 401)


@lru_cache(maxsize=256)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    except ValueError:
        return False


async def read_body(request: Request, limit: float) -> bytes:
    size, chunks = int(request.headers.get("content-length", 0)), []
    try:
        if size <= limit:
            size, more = 0, True
            async with asyncio.timeout(BODY_TIMEOUT_S):
                while more and size <= limit:
                    message = await request.receive()
                    chunks.append(message["body"])
                    size, more = size + len(chunks[-1]), message.get("more_body", False)
    except (TimeoutError, KeyError):  # a disconnection has no body
        raise Refusal("body", "it did not arrive whole", 408) from None
    if size > limit:
        raise Refusal("body", f"it is over the limit of {limit:,.0f} bytes", 413)
    return b"".join(chunks)
