"""The server's record of active sign-ins.

Streamlit trusts its signed cookie for 30 days, and signing out only deletes that cookie from one browser. Here a
cookie is valid only while its hash is on record, so signing out also ends other tabs and copies of the cookie.
"""

import hashlib
import re
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from http.cookies import SimpleCookie
from pathlib import Path

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketDisconnect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.url_util import make_url_path

from stroke_core.server.login import is_login_required

ERROR_PARAMETER = "sign_in_error"
_LIFETIME_SECONDS = 30 * 24 * 3600
_IDENTITY_COOKIE = re.compile(r"_streamlit_user(_\d+)?")  # a long one is split into numbered parts
_LOGOUT_ROUTE = "auth/logout"


def get_sign_in_id(cookies: Mapping[str, str]) -> str | None:
    """Return the hash of the identity cookie among `cookies`, or None if there is none."""
    parts = sorted(f"{name}={value}" for name, value in cookies.items() if value and _IDENTITY_COOKIE.fullmatch(name))
    return hashlib.sha256(";".join(parts).encode()).hexdigest() if parts else None


def is_active(sign_in_id: str | None) -> bool:
    """Return whether this server issued the sign-in `sign_in_id`, and it has neither ended nor expired."""
    try:
        return sign_in_id is not None and time.time() - _get_path(sign_in_id).stat().st_mtime < _LIFETIME_SECONDS
    except FileNotFoundError:
        return False


class SignInMiddleware:
    """Records sign-ins, ends them in every open tab, and reports a provider's failure on the sign-in page."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._sockets: defaultdict[str, set[Send]] = defaultdict(set)  # by sign-in id

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or not is_login_required():
            await self._app(scope, receive, send)
            return
        sign_in_id = get_sign_in_id(HTTPConnection(scope).cookies)
        if scope["type"] == "websocket":
            await self._serve_socket(sign_in_id, scope, receive, send)
        elif scope["path"] == _make_url("auth/login"):
            await self._serve_login(scope, receive, send)
        elif scope["path"] == _make_url("oauth2callback"):
            await self._serve_callback(sign_in_id, scope, receive, send)
        else:
            if scope["path"] == _make_url(_LOGOUT_ROUTE):
                await self._end_sign_in(sign_in_id)
            await self._app(scope, receive, send)

    async def _serve_socket(self, sign_in_id: str | None, scope: Scope, receive: Receive, send: Send) -> None:
        if sign_in_id is None or not is_active(sign_in_id):
            await self._app(_remove_identity(scope), receive, send)
            return
        sockets = self._sockets[sign_in_id]

        async def receive_while_active() -> Message:
            message = await receive()
            if message["type"] != "websocket.receive" or is_active(sign_in_id):
                return message
            await self._end_sign_in(sign_in_id)
            return {"type": "websocket.disconnect", "code": 1008}

        async def send_while_active(message: Message) -> None:
            if message["type"] == "websocket.send" and send not in sockets:
                return
            if _is_logout_redirect(message):
                sockets.discard(send)  # this tab goes on to the provider's sign-out page
                await self._end_sign_in(sign_in_id)
            await send(message)
            if message["type"] == "websocket.accept":
                sockets.add(send)

        try:
            await self._app(scope, receive_while_active, send_while_active)
        finally:
            sockets.discard(send)

    async def _serve_login(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_failed = False

        async def send_unless_failed(message: Message) -> None:
            nonlocal has_failed
            has_failed = has_failed or message.get("status", 0) >= 400
            if not has_failed:
                await send(message)

        await self._app(scope, receive, send_unless_failed)
        if has_failed:
            await RedirectResponse(_make_error_url("unreachable"), 302)(scope, receive, send)

    async def _serve_callback(self, previous_id: str | None, scope: Scope, receive: Receive, send: Send) -> None:
        async def record_sign_in(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers, cookies = MutableHeaders(scope=message), SimpleCookie()
                for header in headers.getlist("set-cookie"):
                    cookies.load(header)
                if sign_in_id := get_sign_in_id({name: cookie.value for name, cookie in cookies.items()}):
                    await self._end_sign_in(previous_id)
                    _save_sign_in(sign_in_id)
                elif HTTPConnection(scope).query_params.keys() & {"code", "error"}:
                    headers["location"] = _make_error_url("incomplete")
            await send(message)

        await self._app(scope, receive, record_sign_in)

    async def _end_sign_in(self, sign_in_id: str | None) -> None:
        """Also reloads its open tabs, which removes the user's data from the screen."""
        if sign_in_id is None:
            return
        _get_path(sign_in_id).unlink(missing_ok=True)
        reload_message = ForwardMsg()
        reload_message.auth_redirect.url = _make_url("/")
        sockets = self._sockets.pop(sign_in_id, set())
        while sockets:
            with suppress(OSError, RuntimeError, WebSocketDisconnect):  # the tab has just closed
                await sockets.pop()({"type": "websocket.send", "bytes": reload_message.SerializeToString()})


def _save_sign_in(sign_in_id: str) -> None:
    path = _get_path(sign_in_id)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    for other_path in path.parent.iterdir():
        if not is_active(other_path.name):
            other_path.unlink(missing_ok=True)
    path.touch(mode=0o600)


def _get_path(sign_in_id: str) -> Path:
    return _get_directory() / sign_in_id


@cache
def _get_directory() -> Path:
    from stroke_core.api.workspace import Workspace

    return Workspace().home / "sign-ins"


def _remove_identity(scope: Scope) -> Scope:
    cookies = HTTPConnection(scope).cookies
    anonymous_scope = {**scope, "headers": list(scope["headers"])}
    xsrf_token = SimpleCookie({"_streamlit_xsrf": cookies.get("_streamlit_xsrf", "")})
    MutableHeaders(scope=anonymous_scope)["cookie"] = xsrf_token.output(header="").strip()
    return anonymous_scope


def _is_logout_redirect(message: Message) -> bool:
    payload = message.get("bytes") or b""
    return _LOGOUT_ROUTE.encode() in payload and ForwardMsg.FromString(payload).auth_redirect.url == _make_url(
        _LOGOUT_ROUTE
    )


def _make_url(route: str) -> str:
    return make_url_path(st.get_option("server.baseUrlPath"), route)


def _make_error_url(error: str) -> str:
    return f"{_make_url('/')}?{ERROR_PARAMETER}={error}"
