from playwright.sync_api import expect

from stroke_core.jobs.explanation_job import PipelineExplanations
from stroke_core.ui.present.steps import STEPS
from tests.browser.driver import list_errors, visit_page, wait_until_idle


def test_every_tour_step_renders_on_the_demo(page, demo):
    visit_page(page, "/present")
    takeaways = {}
    for step, title in STEPS.items():
        expect(page.locator(".tour-topic")).to_contain_text(title)
        expect(
            page.locator(".method-card").nth(4) if step == "five" else page.locator(".main-svg").first
        ).to_be_visible()
        wait_until_idle(page)
        assert list_errors(page) == []
        assert page.locator(".stMain").evaluate("main => main.scrollHeight <= main.clientHeight + 1"), step
        takeaways[step] = (page.url, page.locator(".tour-takeaway").inner_text())
        page.keyboard.press("ArrowRight")

    expect(page.get_by_test_id("stSidebar")).to_be_hidden()
    assert f"{len(demo.load_cohort().y):,} people" in takeaways["cohort"][1]
    assert f"{PipelineExplanations(demo).overview.examples['high'].risk:.1%}" in takeaways["shap"][1]
    page.get_by_role("button", name="Back").click()
    expect(page.locator(".tour-takeaway")).to_have_text(takeaways["five"][1])
    link, takeaway = takeaways["honest"]
    visit_page(page, link)
    expect(page.locator(".tour-takeaway")).to_have_text(takeaway)
