"""Gives each browser a random key in a cookie, with every page that it asks for."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ood_ui.hosting import BROWSER_COOKIE

COOKIE_SECONDS = 365 * 24 * 3600  # the server decides when uploads expire


def is_secure(request: HTTPConnection) -> bool:
    return request.headers.get("x-forwarded-proto", request.url.scheme) == "https"


def _cookie(request: HTTPConnection) -> str:
    key = request.cookies.get(BROWSER_COOKIE) or secrets.token_hex(32)
    carrier = Response()
    carrier.set_cookie(
        BROWSER_COOKIE, key, COOKIE_SECONDS, secure=is_secure(request), httponly=True
    )
    return carrier.headers["set-cookie"]


def _with_key(app: ASGIApp) -> ASGIApp:
    async def keyed(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_key(message: Message) -> None:
            if message["type"] == "http.response.start":
                request = HTTPConnection(scope)
                if "text/html" in request.headers.get("accept", ""):
                    headers = MutableHeaders(scope=message)
                    headers.append("set-cookie", _cookie(request))
                    headers["cache-control"] = "private, no-cache"  # a proxy must not pass it on
            await send(message)

        await app(scope, receive, send_key if scope["type"] == "http" else send)

    return keyed


BROWSER_KEY = Middleware(_with_key)
