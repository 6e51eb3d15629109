"""A server's address, and the credentials that settings name. No message here shows a secret."""

import base64
import os
import re
import ssl
from pathlib import Path

import httpx

from slackwater.core.errors import InputError
from slackwater.core.settings.prometheus import PrometheusSettings


def base_url(text: str) -> str:
    """The address below which `/api/v1` lies."""
    if re.search(r"[@?#]", text):
        raise InputError(
            "the server's address is stored, so it may hold no password, ? or #; set "
            "prometheus.token_env, or prometheus.username and prometheus.password_env"
        )
    try:
        url = httpx.URL(text.strip())
        if not url.host or (url.port or 0) > 65_535:
            raise httpx.InvalidURL("")
    except (httpx.InvalidURL, UnicodeError):
        raise InputError(
            "that is not a server's address; write one like http://host:9090"
        ) from None
    return re.sub(r"(/api/v1(/query(_range)?)?)?/*$", "", str(url), count=1)


def server_name(url: str) -> str:
    """`prometheus-9090`: fit to name a trace or a folder."""
    parsed = httpx.URL(url)
    return re.sub(r"\W+", "-", f"{parsed.host}-{parsed.port or ''}").strip("-")[:64] or "server"


def request_headers(settings: PrometheusSettings) -> tuple[dict[str, str], list[str]]:
    """The headers to send, and the secrets in them."""
    hidden = {name: _secret(variable, None) for name, variable in settings.headers_env.items()}
    secrets = list(hidden.values())
    if settings.username:
        password = _secret(settings.password_env, settings.password_file)
        pair = base64.b64encode(f"{settings.username}:{password}".encode()).decode()
        hidden["Authorization"] = f"Basic {pair}"
        secrets += [pair, password]
    elif settings.token_env or settings.token_file:
        secrets.append(_secret(settings.token_env, settings.token_file))
        hidden["Authorization"] = f"Bearer {secrets[-1]}"
    tenant = dict.fromkeys(["X-Scope-OrgID", "THANOS-TENANT"], settings.tenant or "")
    headers = (tenant if settings.tenant else {}) | settings.headers | hidden
    for name, value in headers.items():
        if not re.fullmatch(r"[!-~]([ -~]*[!-~])?", value):
            raise InputError(f"the header {name} must be one line of ASCII text")
    return headers, secrets


def _secret(variable: str | None, file: str | None) -> str:
    try:
        text = Path(file).expanduser().read_text("utf-8-sig") if file else os.getenv(variable or "")
    except (OSError, ValueError):
        raise InputError("prometheus.token_file or password_file names no readable text") from None
    if not (secret := (text or "").strip()):
        raise InputError(f"{file or f'the environment variable {variable}'} is empty or unset")
    return secret


def tls_context(settings: PrometheusSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, password="")  # never prompt
    except OSError as error:
        raise InputError(f"prometheus.ca_file or cert_file cannot be used: {error}") from None
    return context
