"""The middleware around a stand-in for Streamlit, whose download, unlike Streamlit's, never expires by itself."""

import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from starlette.testclient import TestClient
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from stroke_core.server import downloads, sign_ins

DOWNLOAD_URL = "/media/table.csv"


async def set_identity_cookie(request):
    response = PlainTextResponse("")
    response.set_cookie("_streamlit_user", "signed")
    return response


async def send_download_url(websocket):
    await websocket.accept()
    message = ForwardMsg()
    message.delta.new_element.download_button.url = DOWNLOAD_URL
    await websocket.send_bytes(message.SerializeToString())
    await websocket.send_text(websocket.cookies.get("_streamlit_user", "anonymous"))
    await websocket.close()


@pytest.fixture
def client(tmp_path, monkeypatch):
    monkeypatch.setattr(sign_ins, "_get_directory", lambda: tmp_path)
    for module in (sign_ins, downloads):
        monkeypatch.setattr(module, "is_login_required", lambda: True)
    routes = [
        Route("/oauth2callback", set_identity_cookie),
        WebSocketRoute("/stream", send_download_url),
        Route("/{path:path}", PlainTextResponse("content")),  # its logout route leaves the cookie, as a copy would
    ]
    middleware = [Middleware(sign_ins.SignInMiddleware), Middleware(downloads.PrivateDownloadsMiddleware)]
    return TestClient(Starlette(routes=routes, middleware=middleware))


def read_identity(client):
    with client.websocket_connect("/stream") as websocket:
        websocket.receive_bytes()
        return websocket.receive_text()


def test_sign_out_revokes_the_cookie_and_its_downloads(client):
    client.get("/oauth2callback")
    assert (read_identity(client), client.get(DOWNLOAD_URL).status_code) == ("signed", 200)
    client.get("/auth/logout")
    assert (read_identity(client), client.get(DOWNLOAD_URL).status_code) == ("anonymous", 404)


def test_cookie_that_this_server_did_not_issue_is_ignored(client):
    client.cookies.set("_streamlit_user", "signed")
    assert (read_identity(client), client.get(DOWNLOAD_URL).status_code) == ("anonymous", 404)
