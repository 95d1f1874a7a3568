"""Starting the app on loopback and driving it in Chromium."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import TimeoutError as BrowserTimeoutError

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
ROOT = Path(__file__).parents[2]
# Other tests can starve the app's background jobs, which have a low priority.
TIMEOUT_SECONDS = float(os.environ.get("STROKELAB_TEST_TIMEOUT", 240))


@dataclass
class Server:
    url: str
    directory: Path
    process: subprocess.Popen

    @property
    def workspace_directory(self):
        return self.directory / "home"

    def read_log(self):
        return (self.directory / "server.log").read_text()

    def read_external_traffic(self):
        return (self.directory / "outside.log").read_text().splitlines()


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, description):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"Gave up waiting for {description}"
        time.sleep(0.2)


@contextlib.contextmanager
def start_server(directory, command=("-m", "streamlit", "run", ROOT / "app.py"), port=None):
    """Starts the app in `directory`, with its own workspace there. On exit, kills every process that it started."""
    port = port or find_free_port()
    workspace_directory = str(directory / "home")
    (directory / "outside.log").touch()
    environment = os.environ | {
        "STROKELAB_HOME": workspace_directory,
        "STREAMLIT_SERVER_PORT": str(port),
        "STREAMLIT_SERVER_HEADLESS": "true",
        "PYTHONPATH": str(Path(__file__).parent / "audit"),
        "OUTSIDE_TRAFFIC_LOG": str(directory / "outside.log"),
    }
    with (directory / "server.log").open("w") as log:
        process = subprocess.Popen([sys.executable, *command], cwd=directory, env=environment, stdout=log, stderr=log)
    server = Server(f"http://127.0.0.1:{port}", directory, process)

    def is_listening():
        assert process.poll() is None, server.read_log()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(is_listening, "the server")
        yield server
    finally:
        process.kill()
        process.wait()
        (server.workspace_directory / "workspace.sqlite").unlink(
            missing_ok=True
        )  # ends a worker that the test itself started
        # The worker outlives the server by design. Only this server's descendants have inherited its log's path.
        for other in psutil.process_iter(["environ"]):
            if (other.info["environ"] or {}).get("OUTSIDE_TRAFFIC_LOG") == environment["OUTSIDE_TRAFFIC_LOG"]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    other.kill()


def skip_demo(workspace_directory):
    """For a server whose tests bring their own runs."""
    from stroke_core.persistence.database import Database
    from stroke_core.persistence.job_table import TRAINING_JOB, JobKey
    from stroke_core.workspace.job_store import Job

    for run_id in ("demo", "demo-audit"):
        job = Job(Database(workspace_directory), JobKey(run_id, TRAINING_JOB), owner="")
        job.enqueue()
        job.cancel()


def launch_browser(playwright):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


def create_browser_page(browser, url, external_requests):
    """A page in a profile of its own, at laptop size. Its requests beyond loopback are added to `outside`."""
    context = browser.new_context(base_url=url, viewport={"width": 1366, "height": 900})
    context.set_default_timeout(TIMEOUT_SECONDS * 1000)

    def record_request(request):
        if not request.url.removeprefix("blob:").startswith(("http://127.0.0.1:", "ws://127.0.0.1:", "data:")):
            external_requests.append(request.url)

    context.on("request", record_request)
    page = context.new_page()
    page.on("websocket", record_request)
    return page


def wait_until_idle(page):
    """Wait until the script has ended and the page has stayed drawn for a moment."""
    page.evaluate("window.busyAt = performance.now()")
    page.wait_for_function(
        """() => {
            const idle = document.querySelector('[data-test-script-state=notRunning] .stMain .stElementContainer')
                && !document.querySelector('[data-testid=stSkeleton]');
            if (!idle || !window.busyAt) window.busyAt = performance.now();
            return performance.now() - window.busyAt > 400;
        }""",
        polling=50,
    )


def visit_page(page, path):
    page.goto(path)
    wait_until_idle(page)


def navigate_in_history(page, url):
    """Opens `url` as the Back button does, which keeps the session and is much faster than loading the page."""
    page.evaluate("url => { history.pushState({}, '', url); dispatchEvent(new PopStateEvent('popstate')) }", url)
    wait_until_idle(page)


def click_navigation_link(page, title):
    """Open a page from the sidebar, keeping the session."""
    page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True).click()
    wait_until_idle(page)


def select_from_list(page, label, option, exact=False):
    """Choose `option` in the list `label`. A scroll or a redraw closes the list, so it is opened again if need be."""

    def try_selecting():
        page.get_by_role("combobox", name=label).first.click()
        try:
            page.get_by_role("option", name=option, exact=exact).first.click(timeout=5_000)
        except BrowserTimeoutError:
            return False
        return True

    wait_until(try_selecting, f"the option {option}")
    wait_until_idle(page)
    if page.get_by_role("option").count():  # a multiple selection stays open; Escape would clear a closed list
        page.keyboard.press("Escape")
        wait_until_idle(page)


def list_errors(page):
    return page.locator("[data-testid=stException], [data-testid=stAlertContentError]").all_inner_texts()
