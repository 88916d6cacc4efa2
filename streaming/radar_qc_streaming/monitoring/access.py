"""Who may ask. The token travels in a header, never a cookie, so no other page can borrow it."""

import hmac
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from radar_qc.errors import UsageError

PROBES = "/healthz", "/readyz"  # open to all: they say only yes or no
SAFE_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def is_loopback(host: str) -> bool:
    """By its spelling alone, since anyone can point a name at 127.0.0.1.

    >>> [is_loopback(host) for host in ("LocalHost", "127.0.0.2", "::1", "0.0.0.0", "", "127.0.0.1.example.org")]
    [True, True, True, False, False, False]
    """
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


def check_exposure(host: str, token: str | None) -> None:
    if not (token or is_loopback(host)):
        raise UsageError(f"other machines could reach {host!r}, so it needs a token: set RADAR_QC_TOKEN")


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(SAFE_HEADERS)
                headers.setdefault("cache-control", "no-cache" if _is_page(scope["path"]) else "no-store")
            await send(message)

        answer = self._refusal(scope["method"], scope["path"], Headers(scope=scope)) or self._app
        await answer(scope, receive, send_safely)

    def _refusal(self, method: str, path: str, headers: Headers) -> Response | None:
        if path in PROBES:
            return None
        if not (self._token or _names_loopback(headers.get("host", ""))):
            return PlainTextResponse("Without a token this server answers only as localhost or 127.0.0.1.", 403)
        if _is_page(path):
            return None
        if _is_from_elsewhere(headers):
            return PlainTextResponse("The request comes from another site's page, or a proxy has changed Host.", 403)
        if self._token and not self._bears_token(headers.get("authorization", "")):
            return PlainTextResponse("The token is missing or wrong.", 401, {"www-authenticate": "Bearer"})
        if method == "POST" and headers.get("content-type", "").partition(";")[0] != "application/json":
            return PlainTextResponse("Send application/json.", 415)
        return None

    def _bears_token(self, authorization: str) -> bool:
        scheme, _, given = authorization.partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), str(self._token).encode())


def _is_page(path: str) -> bool:
    """The page's own files, which hold no data."""
    return path == "/" or path.startswith("/static/")


def _names_loopback(host: str) -> bool:
    with suppress(ValueError):
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    return False


def _is_from_elsewhere(headers: Headers) -> bool:
    host = headers.get("host")
    return headers.get("origin") not in (None, f"http://{host}", f"https://{host}") or (
        headers.get("sec-fetch-site") not in (None, "same-origin", "none")
    )
