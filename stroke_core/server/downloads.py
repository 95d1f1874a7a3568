"""Restricts a download to the active sign-in that received its URL. Streamlit serves it to anyone who has the URL."""

import streamlit as st
from cachetools import LRUCache
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from stroke_core.server.login import is_login_required
from stroke_core.server.sign_ins import get_sign_in_id, is_active

_MEDIA_PREFIX = "/media/"
_MAX_GRANTS = 20_000


class PrivateDownloadsMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._grants: LRUCache[tuple[str | None, str], bool] = LRUCache(_MAX_GRANTS)  # by sign-in and media id

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def record_grants(message: Message) -> None:
            if _MEDIA_PREFIX.encode() in (payload := message.get("bytes") or b""):
                for url in _extract_media_urls(ForwardMsg.FromString(payload)):
                    self._grants[_get_grant(scope, url)] = True
            await send(message)

        async def disable_caching(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Cache-Control"] = "no-store"
            await send(message)

        if scope["type"] == "websocket" and is_login_required():
            await self._app(scope, receive, record_grants)
        elif scope["type"] != "http" or not _is_download(scope["path"]):
            await self._app(scope, receive, send)
        elif is_login_required() and not self._is_granted(scope):
            await PlainTextResponse("File not found", 404)(scope, receive, send)
        else:
            await self._app(scope, receive, disable_caching)

    def _is_granted(self, scope: Scope) -> bool:
        grant = _get_grant(scope, scope["path"])
        return grant in self._grants and is_active(grant[0])


def _is_download(path: str) -> bool:
    """Return whether `path` is a media download, as opposed to one of Streamlit's fonts under /static/media/."""
    prefix, separator, _ = path.partition(_MEDIA_PREFIX)
    return bool(separator) and prefix.strip("/") == st.get_option("server.baseUrlPath").strip("/")


def _extract_media_urls(message: ForwardMsg) -> list[str]:
    """Read only fields that Streamlit fills, so that a URL typed into a name grants nothing."""
    element = message.delta.new_element
    urls = (
        message.backend_operation_response.deferred_file.url,
        element.download_button.url,
        *(image.url for image in element.imgs.imgs),
    )
    return [url for url in urls if url.startswith(_MEDIA_PREFIX)]


def _get_grant(scope: Scope, url: str) -> tuple[str | None, str]:
    return get_sign_in_id(HTTPConnection(scope).cookies), url.partition(_MEDIA_PREFIX)[2]
