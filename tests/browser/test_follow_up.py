"""From a file with follow-up to a patient's risk curve."""

import re

from playwright.sync_api import expect

from stroke_core.api.workspace import Workspace
from stroke_core.cohort.simulation import simulate_cohort
from tests.browser.driver import (
    click_navigation_link,
    list_errors,
    skip_demo,
    start_server,
    visit_page,
    wait_until,
    wait_until_idle,
)
from tests.training.helpers import add_follow_up


def test_follow_up_file_gives_patient_risk_curve(open_page, tmp_path):
    cohort = add_follow_up(simulate_cohort(800))
    event_type = cohort.target.event_type
    frame = cohort.frame.drop(columns=["region", "noise"]).assign(
        stroke=(event_type == 1).astype(int), death=(event_type == 2).astype(int), years=cohort.target.duration.round(2)
    )
    frame.to_csv(tmp_path / "follow_up.csv", index=False)
    with start_server(tmp_path) as server:
        skip_demo(server.workspace_directory)
        page = open_page(server)
        visit_page(page, "/data")
        page.locator("input[type=file]").first.set_input_files(tmp_path / "follow_up.csv")
        page.get_by_role("textbox", name="Horizon, years").fill("10")
        page.keyboard.press("Enter")
        wait_until_idle(page)
        page.get_by_role("radio", name="Follow-up").click()
        expect(page.get_by_text(f"{(event_type == 2).sum()} competing deaths")).to_be_visible()
        page.get_by_role("button", name="Save and train").click()
        expect(page.get_by_text("Cox regression", exact=True).first).to_be_visible()
        wait_until_idle(page)
        page.get_by_role("button", name="Clear all").first.click()  # the Patient page uses the run's best pipeline
        wait_until_idle(page)
        page.get_by_role("combobox", name="Classifiers").fill("Cox regression")
        page.get_by_role("option", name="Cox regression", exact=True).click()
        page.keyboard.press("Escape")
        wait_until_idle(page)
        page.get_by_role("button", name=re.compile(r"Train$")).first.click()
        page.wait_for_url(re.compile(r"/train\?.*run="))
        run = Workspace(server.workspace_directory).list_runs()[0]
        wait_until(lambda: not run.get_status().is_active, "the run")

        visit_page(page, f"/results?run={run.id}&view=times")
        expect(page.get_by_role("figure", name="Discrimination over time")).to_be_visible()
        click_navigation_link(page, "Patient")
        page.get_by_role("button", name="Example patient").click()
        page.get_by_role("textbox", name="Horizon, years").fill("10")
        page.keyboard.press("Enter")
        figure = page.locator(".sl-figure").first.inner_text()
        expect(page.get_by_text("Within 10 years, the risk is")).to_contain_text(figure)
        wait_until_idle(page)
        plot = "document.querySelector('[aria-label=\"Risk over time\"] .js-plotly-plot')?._fullData"
        years, risks = page.wait_for_function(f"{plot}?.map(line => [[...line.x], [...line.y]])[0]").json_value()
        assert (years[-1], risks[0], risks) == (20, 0, sorted(risks))
        assert f"{risks[years.index(10)]:.0%}" == figure
        assert list_errors(page) == []
