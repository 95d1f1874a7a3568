"""The quick preset from the click in Chromium, how soon Cancel stops the processor, and every page's opening time.

From the checkout: python -m benchmarks.from_click FILE
"""

import re
import sys
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from stroke_core.api.workspace import Workspace
from stroke_core.ui.navigation import PAGES
from tests.browser.driver import (
    click_navigation_link,
    create_browser_page,
    launch_browser,
    list_errors,
    skip_demo,
    start_server,
    visit_page,
    wait_until,
    wait_until_idle,
)

_QUIET_SECONDS = 0.4  # what `wait_until_idle` waits after the page is drawn


def measure_fit_cpu_seconds(server):
    children = psutil.Process(server.process.pid).children(recursive=True)
    return sum(sum(child.cpu_times()[:2]) for child in children if "LokyProcess" in " ".join(child.cmdline()))


def main(file):
    with (
        tempfile.TemporaryDirectory() as directory,
        sync_playwright() as playwright,
        start_server(Path(directory)) as server,
    ):
        skip_demo(server.workspace_directory)
        page = create_browser_page(launch_browser(playwright), server.url, [])
        train = page.get_by_role("button", name=re.compile("Train$"))
        visit_page(page, "/data")
        start = time.monotonic()
        page.locator("input[type=file]").first.set_input_files(file)
        page.get_by_role("button", name="Save and train").wait_for()
        print(f"upload          {time.monotonic() - start:5.1f} s")
        page.get_by_role("button", name="Save and train").click()
        train.wait_for()
        time.sleep(4)  # as long as it takes to read the form

        start = time.monotonic()
        train.click()
        page.get_by_test_id("stTable").first.wait_for()
        print(f"first row       {time.monotonic() - start:5.1f} s")
        page.get_by_text("5 of 5 pipelines:").wait_for(timeout=600_000)
        print(f"finished        {time.monotonic() - start:5.1f} s")

        run = Workspace(server.workspace_directory).list_runs()[0]
        wait_until(lambda: not run.request_job("explanations", run.best().id).is_active, "the explanations")
        for visit_number in ("first", "again"):
            times = {}
            for entry in PAGES.values():
                if entry.title != "Present":  # it hides the sidebar
                    start = time.monotonic()
                    click_navigation_link(page, entry.title)
                    times[entry.title] = round(time.monotonic() - start - _QUIET_SECONDS, 1)
                    assert not list_errors(page)
            print(f"pages, {visit_number}: {times}")

        wait_until(lambda: not run.request_job("uncertainty", run.best().id).is_active, "the interval")
        visit_page(page, "/train?view=xai-stack")
        train.click()
        time.sleep(8)
        wait_until_idle(page)
        start = time.monotonic()
        page.get_by_role("button", name="Cancel").click()
        page.get_by_role("button", name="Resume").wait_for()
        stopped, before = time.monotonic() - start, measure_fit_cpu_seconds(server)
        time.sleep(3)
        print(
            f"cancelled       {stopped:5.1f} s; {measure_fit_cpu_seconds(server) - before:.2f} processor "
            f"seconds afterwards"
        )


if __name__ == "__main__":
    main(sys.argv[1])
