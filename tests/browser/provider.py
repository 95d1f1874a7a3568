"""The app behind a real OpenID Connect provider, both on loopback."""

import contextlib
import secrets
import zlib
from dataclasses import replace

import httpx
import tomli_w
from oidc_provider_mock import User, run_server_in_thread

from stroke_core.api.workspace import Workspace
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.training.study import Study
from tests.browser.driver import find_free_port, skip_demo, start_server, wait_until_idle
from tests.training.helpers import train_run_in_process

DOMAIN = "clinic.example"


def create_member(name):
    return User(sub=name, claims={"email": f"{name}@{DOMAIN}", "email_verified": True})


def get_user_workspace(name, server, issuer):
    return Workspace(server.workspace_directory, owner=f"{issuer}#{name}")


def train_private_run(workspace, name):
    """A finished run on a cohort of its own. Both are called `private-NAME`."""
    cohort = replace(simulate_cohort(800, seed=zlib.crc32(name.encode())), name=f"private-{name}")
    return train_run_in_process(workspace, cohort, Study(name=cohort.name))


@contextlib.contextmanager
def start_server_with_login(directory, users):
    """Yields the server and the provider's URL. Accounts in DOMAIN are allowed."""
    with run_server_in_thread(user_claims=users) as provider:
        issuer, port = f"http://127.0.0.1:{provider.server_port}", find_free_port()
        write_secrets(directory, port, issuer)
        with start_server(directory, port=port) as server:
            skip_demo(server.workspace_directory)
            yield server, issuer


def write_secrets(directory, port, issuer):
    auth = {
        "redirect_uri": f"http://127.0.0.1:{port}/oauth2callback",
        "cookie_secret": secrets.token_urlsafe(32),
        "client_id": "strokelab",
        "client_secret": secrets.token_urlsafe(8),
        "server_metadata_url": f"{issuer}/.well-known/openid-configuration",
    }
    (directory / ".streamlit").mkdir()
    (directory / ".streamlit/secrets.toml").write_text(tomli_w.dumps({"auth": auth, "access": {"domains": [DOMAIN]}}))


def sign_in(page, name):
    page.goto(authorize(page, name))
    wait_until_idle(page)


def authorize(page, name):
    """Returns the callback URL. The provider's form is posted directly, as its page loads an external style sheet."""
    page.goto("/")
    form_url = _click_and_get_redirect(page, "Sign in", "**/auth/login*")
    return httpx.post(form_url, data={"sub": name}, trust_env=False).headers["location"]


def sign_out(page):
    """Returns the provider's sign-out URL, without opening it."""
    return _click_and_get_redirect(page, "Sign out", "**/auth/logout")


def _click_and_get_redirect(page, button_name, url_pattern):
    with page.expect_request(url_pattern) as request:
        page.route(url_pattern, lambda route: route.fulfill(content_type="text/html", body="<p>Redirecting"))
        page.get_by_role("button", name=button_name).click()
    page.get_by_text("Redirecting").wait_for()
    page.unroute(url_pattern)
    return page.request.get(request.value.url, max_redirects=0).headers["location"]
