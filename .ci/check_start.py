"""Start the app from an empty directory with the given Python arguments, and open every page of the demo."""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).parents[1]))
from tests.browser.driver import (
    click_navigation_link,
    create_browser_page,
    launch_browser,
    list_errors,
    start_server,
    visit_page,
)

with (
    tempfile.TemporaryDirectory() as directory,
    start_server(Path(directory), sys.argv[1:]) as server,
    sync_playwright() as driver,
):
    external_requests = []
    page = create_browser_page(launch_browser(driver), server.url, external_requests)
    visit_page(page, "/")
    page.get_by_text("The demo is ready").wait_for()
    background = page.get_by_test_id("stSidebar").evaluate("bar => getComputedStyle(bar).backgroundColor")
    assert background == "rgb(244, 247, 250)", "The settings in .streamlit/ were not read"
    click_navigation_link(page, "Results")
    page.get_by_test_id("stPlotlyChart").first.wait_for()
    titles = page.locator("[data-testid=stSidebarNavLink] p").all_inner_texts()
    assert {"Data", "Patient", "Present"} <= set(titles), titles
    for title in sorted(titles, key=lambda title: title == "Present"):  # last, as it hides the sidebar
        click_navigation_link(page, title)
        assert list_errors(page) == [], server.log()
    assert external_requests + server.read_external_traffic() == []
print("Starts and trains:", *sys.argv[1:])
