import re
from pathlib import Path

import pytest
from PIL import Image

from tests.browser.driver import list_errors, visit_page, wait_until_idle

pytestmark = pytest.mark.browser


def test_a_threshold_outlives_a_refresh_and_reaches_the_printed_report(page, demo, tmp_path):
    visit_page(page, f"/results?run={demo.id}&view=threshold")
    sensitivity_input = page.get_by_label("Target sensitivity, %")
    sensitivity_input.fill("100")
    sensitivity_input.press("Enter")
    page.get_by_text("a sensitivity of 100.0%").wait_for()
    page.reload()
    page.get_by_text(re.compile("False negatives.?0%")).wait_for()

    page.get_by_test_id("stMain").get_by_text("Report", exact=True).click()
    wait_until_idle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download report").click()
    download.value.save_as(tmp_path / "report.html")
    assert not list_errors(page)

    page.goto("about:blank")
    page.set_content(Path(tmp_path / "report.html").read_text(encoding="utf-8"))
    page.get_by_text(re.compile("False negatives.?0%")).wait_for()
    assert page.locator(".js-plotly-plot").count() == page.locator("[role=img][id]").count() >= 7
    assert page.evaluate("document.body.scrollWidth") <= 680
    page.get_by_role("button", name="Copy table").first.click()
    page.evaluate("document.body.insertAdjacentHTML('afterbegin', '<div id=editor contenteditable></div>')")
    page.locator("#editor").press("Control+V")
    assert page.locator("#editor table tbody tr").count() == page.locator(".table").first.locator("tbody tr").count()
    page.emulate_media(media="print")
    assert page.locator(".copy:visible, .modebar:visible").count() == 0


def test_chart_downloads_are_whole_and_on_white_in_the_dark_theme(page, demo, tmp_path):
    page.emulate_media(color_scheme="dark")
    visit_page(page, f"/results?run={demo.id}")
    for name in ("png", "svg"):
        page.locator(".js-plotly-plot").first.hover()
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Download as {name.upper()}").first.click()
        download.value.save_as(tmp_path / f"chart.{name}")
    assert Image.open(tmp_path / "chart.png").getpixel((0, 0)) == (255, 255, 255, 255)

    page.goto("about:blank")
    page.set_content((tmp_path / "chart.svg").read_text(encoding="utf-8"))
    chart = page.locator("svg").first.bounding_box()
    for text in page.locator("text").all():
        box = text.bounding_box()
        assert chart["x"] < box["x"] <= box["x"] + box["width"] < chart["x"] + chart["width"]
    assert page.locator(".ytick text").first.evaluate("text => getComputedStyle(text).fill") == "rgb(51, 65, 77)"
