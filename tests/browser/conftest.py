"""One browser, one server and one trained demo serve every test here."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driver import (
    CHROMIUM,
    TIMEOUT_SECONDS,
    create_browser_page,
    launch_browser,
    start_server,
    visit_page,
    wait_until,
)

expect.set_options(timeout=TIMEOUT_SECONDS * 1000)


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.browser)
    item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.fixture(scope="session")
def playwright():
    if CHROMIUM is None:
        pytest.skip("needs Chromium or Chrome on PATH")
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="session")
def browser(playwright):
    return launch_browser(playwright)


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    with start_server(tmp_path_factory.mktemp("server")) as started:
        yield started


@pytest.fixture
def open_page(browser):
    """Opens pages on a server. The test fails if a page or the server asks for anything beyond loopback."""
    external_requests, opened = [], []

    def create_page(server):
        opened.append((server, create_browser_page(browser, server.url, external_requests)))
        return opened[-1][1]

    yield create_page
    for server, page in opened:
        page.context.close()
        external_requests += server.read_external_traffic()
    assert external_requests == []


@pytest.fixture
def page(server, open_page):
    return open_page(server)


@pytest.fixture(scope="session")
def demo(browser, server):
    """The demo run, once the first visit has had it trained."""
    from stroke_core.api.workspace import Workspace

    with create_browser_page(browser, server.url, []).context as context:
        visit_page(context.pages[0], "/")
    run = Workspace(server.workspace_directory).run("demo")
    wait_until(lambda: not run.get_status().is_active, "the demo")
    assert run.get_status().state == "finished", run.get_status().cause
    return run
