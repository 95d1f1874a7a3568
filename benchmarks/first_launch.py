"""Seconds from starting the server on an empty workspace to the first page, and from there to each part of the demo.

From the checkout: python -m benchmarks.first_launch
"""

import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.driver import create_browser_page, find_free_port, launch_browser, start_server


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory, sync_playwright() as playwright:
        port = find_free_port()
        page = create_browser_page(launch_browser(playwright), f"http://127.0.0.1:{port}", [])
        started = time.monotonic()
        with start_server(Path(directory), port=port):
            page.goto("/")
            page.get_by_role("button", name="Start the tour").wait_for()
            shown = time.monotonic()
            print(f"first page     {shown - started:5.1f} s after the start")
            page.get_by_text("The demo is ready").wait_for()
            print(f"demo trained   {time.monotonic() - shown:5.1f} s after the first page")
            for title, locator in (
                ("Results", page.get_by_role("figure", name="ROC curve")),
                ("Patient", page.get_by_role("button", name="Example patient")),
                ("The model", page.get_by_role("figure", name="SHAP beeswarm")),
            ):
                page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True).click()
                locator.wait_for()
                print(f"{title:<14} {time.monotonic() - shown:5.1f} s after the first page")


if __name__ == "__main__":
    main()
