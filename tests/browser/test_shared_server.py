"""Members and outsiders on one server, signed in through a real provider."""

from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from oidc_provider_mock import User, run_server_in_thread
from playwright.sync_api import expect

from benchmarks.many_users import make_user_names, measure_load
from stroke_core.ui.navigation import PAGES
from tests.browser.driver import click_navigation_link, find_free_port, start_server, visit_page, wait_until_idle
from tests.browser.provider import (
    DOMAIN,
    authorize,
    create_member,
    get_user_workspace,
    sign_in,
    sign_out,
    start_server_with_login,
    train_private_run,
    write_secrets,
)

CONCURRENT_USERS = make_user_names(3)
USERS = [
    *map(create_member, ["first", "second", *CONCURRENT_USERS]),
    User(sub="outsider", claims={"email": "outsider@other.example", "email_verified": True}),
    User(sub="unverified", claims={"email": f"first@{DOMAIN}", "email_verified": False}),
    User(sub="entra", claims={"email": f"entra@{DOMAIN}", "tid": "tenant", "xms_edov": True}),
    User(sub="entra-unverified", claims={"email": f"entra@{DOMAIN}", "tid": "tenant"}),
]


@pytest.fixture(scope="module")
def shared(browser, tmp_path_factory):
    with start_server_with_login(tmp_path_factory.mktemp("shared"), USERS) as started:
        yield started


@pytest.fixture(scope="module")
def private(shared):
    return train_private_run(get_user_workspace("first", *shared), "first")


def record_messages(page):
    """All that the server sends, whether or not it is drawn."""
    received = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda payload: received.append(payload)))
    return received


def test_only_allowed_verified_accounts_are_authorized(shared, private, open_page):
    page = open_page(shared[0])
    received = record_messages(page)
    visit_page(page, f"/results?run={private.id}")
    expect(page.get_by_role("heading", name="Sign in to StrokeLab")).to_be_visible()
    reasons = {
        "outsider": "not allowed on this server",
        "unverified": "has not verified",
        "entra-unverified": "xms_edov",
    }
    for name, reason in reasons.items():
        page.context.clear_cookies()
        sign_in(page, name)
        expect(page.get_by_text(reason)).to_be_visible()
    page.context.clear_cookies()
    sign_in(page, "entra")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    assert received and b"private-first" not in b"".join(received)


def test_links_caches_and_downloads_are_isolated_between_users(shared, private, open_page):
    owner, other = open_page(shared[0]), open_page(shared[0])
    to_owner, to_other = record_messages(owner), record_messages(other)
    sign_in(other, "second")
    sign_in(owner, "first")
    click_navigation_link(owner, "Results")  # which fills the caches
    assert b"private-first" in b"".join(to_owner)
    with owner.expect_download() as download:
        owner.get_by_role("button", name="Download CSV").first.click()
    table = Path(download.value.path()).read_bytes()
    assert b"Logistic" in table

    assert other.request.get(download.value.url).status == 404
    assert httpx.get(download.value.url, trust_env=False).status_code == 404
    assert owner.request.get(download.value.url).body() == table

    answers = []
    for run_id in (private.id, "0" * len(private.id)):
        visit_page(other, f"/results?run={run_id}")
        answers.append(other.get_by_test_id("stMain").inner_text())
    assert "not in your workspace" in answers[0]
    assert answers[0] == answers[1]
    for path in list(PAGES)[1:]:
        visit_page(
            other, f"/{path}?run={private.id}&model={private.id}&other_run={private.id}&cohort={private.cohort_id}"
        )
    assert b"private-first" not in b"".join(to_other)
    assert "Traceback" not in shared[0].read_log()


def test_sign_out_ends_other_tabs_download_links_and_cookie_copies(shared, private, open_page):
    server, issuer = shared
    first_tab, cookie_copy, other_device = open_page(server), open_page(server), open_page(server)
    sign_in(other_device, "first")
    sign_in(first_tab, "first")
    cookie_copy.context.add_cookies(first_tab.context.cookies())
    second_tab = first_tab.context.new_page()
    visit_page(second_tab, f"/results?run={private.id}")
    with second_tab.expect_download() as download:
        second_tab.get_by_role("button", name="Download CSV").first.click()
    assert cookie_copy.request.get(download.value.url).status == 200

    assert sign_out(first_tab).startswith(issuer)

    assert cookie_copy.request.get(download.value.url).status == 404
    expect(second_tab.get_by_role("heading", name="Sign in to StrokeLab")).to_be_visible()
    visit_page(cookie_copy, f"/results?run={private.id}")
    expect(cookie_copy.get_by_role("heading", name="Sign in to StrokeLab")).to_be_visible()
    sign_in(first_tab, "second")
    visit_page(second_tab, f"/results?run={private.id}")
    expect(second_tab.get_by_text("not in your workspace")).to_be_visible()
    click_navigation_link(other_device, "Train")
    expect(other_device.get_by_text("private-first").first).to_be_visible()
    assert "Traceback" not in server.read_log()


def test_stopped_provider_is_reported_on_the_sign_in_page(open_page, tmp_path):
    port = find_free_port()
    with ExitStack() as provider_stack:
        provider = provider_stack.enter_context(run_server_in_thread(user_claims=USERS))
        write_secrets(tmp_path, port, f"http://127.0.0.1:{provider.server_port}")
        with start_server(tmp_path, port=port) as server:
            page = open_page(server)
            callback_url = authorize(page, "first")
            provider_stack.close()
            page.goto(callback_url)
            expect(page.get_by_text("did not complete the sign-in")).to_be_visible()
            wait_until_idle(page)
            page.get_by_role("button", name="Sign in").click()
            expect(page.get_by_text("provider is not responding")).to_be_visible()


@pytest.mark.slow
def test_concurrent_users_see_only_their_own_runs(shared, browser):
    measurements = measure_load(browser, *shared, CONCURRENT_USERS, seconds=20, pause=1)
    assert (measurements.errors, measurements.external_requests) == ([], [])
    assert all(set(seen) <= {f"private-{name}"} for name, seen in measurements.names_seen.items())
    assert any(measurements.names_seen.values())
    assert measurements.runs_started >= 2
    assert "Traceback" not in shared[0].read_log()
