"""Who gets in and as whom: the check of the host name, the host's link, and each browser's key."""

import secrets
from urllib.parse import urlencode

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ood_core.base.folders import host_token, is_host_token
from ood_ui.hosting import BROWSER_COOKIE, FRAME_COOKIE, HOST_COOKIE, TICKETS, Hosting, has_token
from ood_ui.study.sharing import LOOPBACK, is_local, is_published

UNKNOWN_NAME = (
    "This server answers to localhost alone. To reach it under another name, open the link that it "
    "printed with that name in it, or start it with --shared."
)


def host_link(token: str) -> str:
    """On `localhost` if it can be, like the links in the docs: a cookie is for one name."""
    address = st.get_option("server.address")
    name = "localhost" if address in (None, "127.0.0.1", "0.0.0.0", "::") else address
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    root = f"{scheme}://{f'[{name}]' if ':' in name else name}:{st.get_option('server.port')}"
    path = f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
    return f"{root}{path}/?{urlencode({'token': token})}"


def ticket() -> str:
    """Stands for the token once."""
    TICKETS.add(fresh := secrets.token_hex(24))
    return fresh


def _signing_in(request: HTTPConnection) -> Response:
    """Takes the token off the address, right or wrong, lest it be projected or passed on."""
    given = request.query_params["token"].rpartition("token=")[2].strip()  # or a whole link, pasted
    # Relative, since a proxy may have changed the host and the path.
    page, rest = request.url.path.rpartition("/")[2], request.url.remove_query_params("token")
    reply = RedirectResponse(f"./{page}" + (f"?{rest.query}" if rest.query else ""))
    if given in TICKETS or is_host_token(given):
        TICKETS.discard(given)
        # A class's server may be opened on the lecture room's computer.
        is_lent = is_published() or Hosting.current().hide_answers
        seconds = None if is_lent else COOKIE_SECONDS
        reply.set_cookie(
            HOST_COOKIE, host_token(), seconds, secure=is_secure(request), httponly=True
        )
        if request.headers.get("sec-fetch-dest") == "iframe":  # in a notebook, on any site
            reply.set_cookie(
                FRAME_COOKIE, host_token(), secure=True, httponly=True, samesite="none"
            )
            name, value = reply.raw_headers.pop()  # Python 3.14 is the first to know this attribute
            reply.raw_headers.append((name, value + b"; Partitioned"))
    return reply


def _is_foreign(request: HTTPConnection) -> bool:
    """By DNS rebinding any web page can reach loopback, but only under a name of its own."""
    is_named = request.url.hostname in LOOPBACK or bool(st.get_option("server.allowedHosts"))
    return is_local() and not (is_named or has_token(request.cookies))


def _admitting(app: ASGIApp) -> ASGIApp:
    async def admit(scope: Scope, receive: Receive, send: Send) -> None:
        reply = app
        if scope["type"] != "lifespan":
            request, is_http = HTTPConnection(scope), scope["type"] == "http"
            if is_http and "token" in request.query_params:
                reply = _signing_in(request)
            elif _is_foreign(request):
                reply = PlainTextResponse(UNKNOWN_NAME, 403) if is_http else WebSocketClose(1008)
        await reply(scope, receive, send)

    # Streamlit holds only its WebSocket to that list.
    return TrustedHostMiddleware(admit, st.get_option("server.allowedHosts") or None, False)


ADMISSION = Middleware(_admitting)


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
