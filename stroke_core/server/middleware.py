"""Request checks, security headers and log redaction, which apply however the app is started."""

import ipaddress
import logging
import traceback
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.formparsers import MultiPartParser
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from stroke_core.errors import InputError
from stroke_core.server.downloads import PrivateDownloadsMiddleware
from stroke_core.server.login import check_login_settings, get_secrets_table, is_login_required
from stroke_core.server.sign_ins import SignInMiddleware

_LOGIN_REQUIRED_MESSAGE = (
    "StrokeLab serves other machines only with a login. Set one up as docs/deployment.md describes."
)
_SECURITY_HEADERS = {
    # The browser itself then refuses to load anything from elsewhere. Streamlit needs the rest.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def configure_server() -> None:
    """Keep patient values out of logs and temporary files, and end the process unless it is safe as configured."""
    logging.setLogRecordFactory(_create_redacted_record)
    MultiPartParser.spool_max_size = 0  # no limit; otherwise an upload over 1 MB passes through the disk
    try:
        if is_login_required():
            check_login_settings(get_secrets_table("auth"), get_secrets_table("access"))
        elif not is_loopback(st.get_option("server.address")):
            raise InputError(_LOGIN_REQUIRED_MESSAGE)
    except InputError as error:
        logging.getLogger(__name__).error(str(error))
        raise SystemExit(2) from None


def get_rejection_reason(scope: Scope) -> str | None:
    """Return why the request `scope` is refused, or None. An ASGI server ignores `server.address`, hence this check."""
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    if not is_login_required() and not all(
        scope.get(end) and is_loopback(scope[end][0]) for end in ("server", "client")
    ):
        return _LOGIN_REQUIRED_MESSAGE
    try:
        hostname = urlsplit(f"//{host}").hostname
        origin = urlsplit(headers.get("origin", f"//{host}")).netloc
    except ValueError:
        return "The Host or Origin header is malformed."
    public_hostname = (
        urlsplit(get_secrets_table("auth").get("redirect_uri", "")).hostname if is_login_required() else None
    )
    if not (is_loopback(hostname) or (public_hostname and hostname == public_hostname)):
        return "StrokeLab is not served under this host name."
    # Streamlit's own check accepts any page on localhost, and queries an external service for other origins.
    if origin != host:
        return "StrokeLab answers only its own pages."
    return None


class RequestGuardMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and (reason := get_rejection_reason(scope)):
            app = PlainTextResponse(reason, 403) if scope["type"] == "http" else WebSocketClose(1008)
        await app(scope, receive, send_with_headers)


MIDDLEWARE = [Middleware(RequestGuardMiddleware), Middleware(SignInMiddleware), Middleware(PrivateDownloadsMiddleware)]


def _create_redacted_record(*arguments: Any, **options: Any) -> logging.LogRecord:
    """Create a log record with only an exception's type and location, as its message can quote patient values."""
    record = logging.LogRecord(*arguments, **options)
    if record.name.endswith("auth_routes"):  # handles no patient data, and is needed to debug logins
        return record
    if isinstance(record.msg, BaseException):
        record.msg = type(record.msg).__name__
    if isinstance(record.args, tuple):
        record.args = tuple(type(part).__name__ if isinstance(part, BaseException) else part for part in record.args)
    if record.exc_info and (error := record.exc_info[1]):
        record.exc_info, record.exc_text = None, _format_redacted_traceback(error)
    return record


def _format_redacted_traceback(error: BaseException) -> str:
    cause = (
        f"{_format_redacted_traceback(error.__cause__)}\n" if error.__cause__ and error.__cause__ is not error else ""
    )
    return f"{cause}Traceback:\n{''.join(traceback.format_tb(error.__traceback__))}{type(error).__name__}"
