"""Signed-in browsers move between the pages of one server at once, two of them training. All of it is on loopback.

From the checkout: python -m benchmarks.many_users --minutes 10

A response runs from a click in the sidebar until the browser learns that the page's script has ended. The browsers
share the machine's cores with the server and the training, so their own drawing is part of it.
"""

import argparse
import logging
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Browser, sync_playwright

from stroke_core.api.run import Run
from stroke_core.training.study import load_study
from tests.browser.driver import Server, create_browser_page, launch_browser
from tests.browser.provider import (
    create_member,
    get_user_workspace,
    sign_in,
    start_server_with_login,
    train_private_run,
)

READER_PAGES = ["Results", "Data", "The model", "Patient", "Train", "One patient", "Home", "Validate", "Patient list"]
TRAINER_PAGES = ["Train", "Results"]
TRAINER_COUNT = 2
PAUSE_SECONDS = 8  # the mean time spent on a page

# Runs inside each page, so that no user waits for another.
_BROWSE = """([titles, pause]) => {
    const app = document.querySelector('[data-testid=stApp]');
    const sleep = seconds => new Promise(wake => setTimeout(wake, seconds * 1000));
    const ended = () => new Promise(done => {
        const watcher = new MutationObserver(() => {
            if (app.dataset.testScriptState == 'notRunning') { watcher.disconnect(); done(); }
        });
        watcher.observe(app, {attributeFilter: ['data-test-script-state']});
    });
    window.seen = {responses: [], errors: [], names: [], waitingSince: null};
    (async () => {
        for (let turn = 0; ; turn++) {
            await sleep(pause * (0.5 + Math.random()));
            const text = app.textContent;
            seen.names = [...new Set([...seen.names, ...text.match(/private-user\\d\\d/g) ?? []])];
            for (const error of app.querySelectorAll('[data-testid=stException], [data-testid=stAlertContentError]'))
                seen.errors.push(error.textContent);
            while (app.dataset.testScriptState != 'notRunning') await sleep(0.02);
            const title = titles[turn % titles.length];
            seen.waitingSince = performance.now();
            [...app.querySelectorAll('[data-testid=stSidebarNavLink] p')].find(p => p.textContent == title).click();
            await ended();
            seen.responses.push([title, (performance.now() - seen.waitingSince) / 1000]);
            seen.waitingSince = null;
        }
    })().catch(error => seen.errors.push(String(error)));
}"""
# A page that has not answered by the end counts with the time that it has taken so far.
_COLLECT = """() => {
    if (seen.waitingSince) seen.responses.push(['(unanswered)', (performance.now() - seen.waitingSince) / 1000]);
    return seen;
}"""


@dataclass
class Measurements:
    responses: list[tuple[str, float]]  # page, seconds
    errors: list[str]
    names_seen: dict[str, list[str]]  # by user
    memory_mb: list[float]  # of the web process, each second
    runs_started: int
    external_requests: list[str]


def make_user_names(count: int) -> list[str]:
    return [f"user{index:02}" for index in range(count)]


def measure_load(
    browser: Browser, server: Server, issuer: str, names: list[str], seconds: float, pause: float
) -> Measurements:
    external_requests: list[str] = []
    workspaces = {name: get_user_workspace(name, server, issuer) for name in names}
    own_runs = {name: train_private_run(workspaces[name], name) for name in names}
    pages = {name: create_browser_page(browser, server.url, external_requests) for name in names}
    for name, page in pages.items():
        sign_in(page, name)
    for index, page in enumerate(pages.values()):
        titles = TRAINER_PAGES if index < TRAINER_COUNT else np.roll(READER_PAGES, -index).tolist()
        page.evaluate(_BROWSE, [titles[1:] if titles[0] == "Home" else titles, pause])

    training: dict[str, Run] = {}
    memory, started, end = [], 0, time.monotonic() + seconds
    while time.monotonic() < end:
        for name in names[:TRAINER_COUNT]:
            if name not in training or not training[name].get_status().is_active:
                started += 1
                study = load_study("quick").changed(name=f"private-{name}", seed=started)
                training[name] = workspaces[name].submit_run(own_runs[name].cohort_id, study)
        memory.append(psutil.Process(server.process.pid).memory_info().rss / 2**20)
        pages[names[0]].wait_for_timeout(1000)

    seen = {name: page.evaluate(_COLLECT) for name, page in pages.items()}
    for page in pages.values():
        page.context.close()
    failed = [
        run.get_status().cause
        for workspace in workspaces.values()
        for run in workspace.list_runs()
        if run.get_status().state == "failed"
    ]
    for run in training.values():
        run.cancel()
    return Measurements(
        responses=[(title, durations) for one in seen.values() for title, durations in one["responses"]],
        errors=[error for one in seen.values() for error in one["errors"]] + failed,
        names_seen={name: one["names"] for name, one in seen.items()},
        memory_mb=memory,
        runs_started=started,
        external_requests=external_requests + server.read_external_traffic(),
    )


def print_report(measurements: Measurements) -> None:
    print(f"{'page':<14}{'responses':>10}{'median s':>10}{'p95 s':>8}{'max s':>8}")
    for title in (*sorted({title for title, _ in measurements.responses}), "all"):
        durations = [seconds for page, seconds in measurements.responses if title in (page, "all")]
        print(
            f"{title:<14}{len(durations):>10}{np.median(durations):>10.2f}"
            f"{np.percentile(durations, 95):>8.2f}{max(durations):>8.2f}"
        )
    fifths = ", ".join(f"{np.mean(part):.0f}" for part in np.array_split(measurements.memory_mb, 5))
    print(f"web process, MB: peak {max(measurements.memory_mb):.0f}; mean of each fifth of the time {fifths}")
    leaks = sum(seen != f"private-{name}" for name, names in measurements.names_seen.items() for seen in names)
    print(
        f"runs started {measurements.runs_started}; others' names seen {leaks}; outside requests "
        f"{measurements.external_requests}"
    )
    print(f"errors {len(measurements.errors)}", *sorted(set(measurements.errors)), sep="\n  ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=1, help="0.5 to 30")
    parser.add_argument("--users", type=int, default=10, choices=range(TRAINER_COUNT, 21), metavar="2..20")
    options = parser.parse_args()
    if not 0.5 <= options.minutes <= 30:
        parser.error("--minutes is from 0.5 to 30")
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    names = make_user_names(options.users)
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory,
        start_server_with_login(Path(directory), [create_member(name) for name in names]) as (server, issuer),
        sync_playwright() as playwright,
    ):
        print_report(
            measure_load(launch_browser(playwright), server, issuer, names, options.minutes * 60, PAUSE_SECONDS)
        )
        if "Traceback" in server.read_log():
            print(server.read_log())


if __name__ == "__main__":
    main()
