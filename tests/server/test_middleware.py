"""No test here opens a socket: addresses are only values in a setting or in a request's description."""

import os
import subprocess
import sys

import pytest

from stroke_core.paths import APP_DIRECTORY
from stroke_core.server import middleware

APP = str(APP_DIRECTORY / "app.py")
# Stands in for Streamlit's server, so that even a broken check listens nowhere.
NO_SERVER = (
    "from streamlit.web.server.starlette.starlette_server import UvicornRunner\n"
    "UvicornRunner.run = lambda self: print('served')\n"
)
STARTS = {
    "strokelab app": "from stroke_core.cli.app import start_app; start_app()",
    "imported by streamlit run or an ASGI server": f"import runpy; runpy.run_path({APP!r})['app'].run()",
}


def run_python(code, directory, **environment):
    environment = os.environ | {"HOME": str(directory), "STREAMLIT_SERVER_HEADLESS": "true"} | environment
    return subprocess.run([sys.executable, "-c", code], cwd=directory, env=environment, capture_output=True, text=True)


def make_scope(host="localhost:8501", origin=None, server="127.0.0.1", client="127.0.0.1"):
    headers = [(b"host", host.encode())] + ([(b"origin", origin.encode())] if origin else [])
    return {"type": "http", "headers": headers, "server": (server, 8501), "client": (client, 50000)}


@pytest.mark.parametrize("start", STARTS)
def test_server_requires_a_login_beyond_loopback(start, tmp_path):
    process = run_python(NO_SERVER + STARTS[start], tmp_path, STREAMLIT_SERVER_ADDRESS="0.0.0.0")
    assert (process.returncode, process.stdout) == (2, "")
    assert "only with a login" in process.stderr
    assert "Traceback" not in process.stderr


def test_settings_apply_in_any_directory_and_the_log_is_redacted(tmp_path):
    code = f"""{NO_SERVER}{STARTS["strokelab app"]}
import streamlit as st
from streamlit.error_util import handle_user_script_exception
print(*map(st.get_option, ("server.address", "browser.gatherUsageStats", "client.showErrorDetails")))
glucose = "2" + "28.69 mg"
def read_glucose():
    try:
        float(glucose)
    except ValueError as error:
        raise KeyError(glucose) from error
try:
    read_glucose()
except KeyError as error:
    handle_user_script_exception(error, lambda error: True)
"""
    process = run_python(code, tmp_path)
    assert process.stdout.split() == ["served", "127.0.0.1", "False", "none"]
    assert all(word in process.stderr for word in ("read_glucose", "ValueError", "KeyError"))
    assert "228.69" not in process.stderr


def test_large_upload_is_not_spooled_to_disk(tmp_path):
    code = f"""{NO_SERVER}{STARTS["strokelab app"]}
import asyncio
from starlette.formparsers import MultiPartParser
async def body():
    yield b'--x\\r\\nContent-Disposition: form-data; name="f"; filename="f"\\r\\n\\r\\n' + b"1" * 2**22
    yield b"\\r\\n--x--\\r\\n"
form = asyncio.run(MultiPartParser({{"Content-Type": "multipart/form-data; boundary=x"}}, body()).parse())
print(form["f"].size, form["f"].file._rolled)
"""
    assert run_python(code, tmp_path).stdout.split() == ["served", str(2**22), "False"]


@pytest.mark.parametrize(
    "scope",
    [
        make_scope(),
        make_scope("127.0.0.1:9000", "http://127.0.0.1:9000"),
        make_scope("[::1]:8501", server="::1", client="::1"),
    ],
)
def test_same_origin_loopback_requests_are_served(scope, monkeypatch):
    monkeypatch.setattr(middleware, "is_login_required", lambda: False)
    assert middleware.get_rejection_reason(scope) is None


@pytest.mark.parametrize(
    ("scope", "cause"),
    [
        (make_scope(server="192.0.2.1"), "only with a login"),
        (make_scope(client="192.0.2.7"), "only with a login"),
        (make_scope() | {"server": None}, "only with a login"),
        (make_scope("other.example:8501"), "host name"),
        (make_scope("localhost.other.example"), "host name"),
        (make_scope(""), "host name"),
        (make_scope("[::1"), "malformed"),
        (make_scope(origin="http://other.example"), "own pages"),
        (make_scope(origin="http://localhost:3000"), "own pages"),
        (make_scope(origin="null"), "own pages"),
    ],
)
def test_other_requests_are_refused(scope, cause, monkeypatch):
    monkeypatch.setattr(middleware, "is_login_required", lambda: False)
    assert cause in middleware.get_rejection_reason(scope)


def test_login_allows_only_the_redirect_host(monkeypatch):
    monkeypatch.setattr(middleware, "is_login_required", lambda: True)
    monkeypatch.setattr(
        middleware, "get_secrets_table", lambda name: {"redirect_uri": "https://lab.example/oauth2callback"}
    )
    assert (
        middleware.get_rejection_reason(make_scope("lab.example", "https://lab.example", "192.0.2.1", "192.0.2.7"))
        is None
    )
    assert "host name" in middleware.get_rejection_reason(make_scope("other.example"))
