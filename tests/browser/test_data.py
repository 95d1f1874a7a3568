import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from stroke_core.api.workspace import Workspace
from tests.browser.driver import click_navigation_link, list_errors, visit_page, wait_until_idle
from tests.ingestion.samples import get_column, simulate_frame

ROW_HEIGHT = 35
LABEL, ROLE = 3, 1


def upload_file(page, path):
    page.locator("input[type=file]").last.set_input_files(path)
    expect(page.get_by_role("button", name="Discard")).to_be_visible()
    wait_until_idle(page)


def open_cell(page, row, column):
    """The grid is a canvas, so this clicks the first cell of a visible `row` and moves right."""
    page.locator(".dvn-scroller").scroll_into_view_if_needed()
    page.locator(".dvn-scroller").click(position={"x": 30, "y": 52 + ROW_HEIGHT * row})
    for key in [*["ArrowRight"] * column, "Enter"]:
        page.keyboard.press(key, delay=150)


def set_label(page, row, label):
    open_cell(page, row, LABEL)
    page.locator(".gdg-input").fill(label)
    page.keyboard.press("Enter")
    expect(page.get_by_role("gridcell", name=label, include_hidden=True)).to_be_attached()
    wait_until_idle(page)


def set_role(page, row, role):
    open_cell(page, row, ROLE)
    page.get_by_role("option", name=role).click()
    wait_until_idle(page)


def save_cohort(page, server):
    page.get_by_role("button", name=re.compile("Save$")).dblclick()
    expect(page.get_by_role("button", name="Delete")).to_be_visible()
    wait_until_idle(page)
    return Workspace(server.workspace_directory).load_cohort(re.search(r"cohort=(\w+)", page.url)[1])


def test_upload_and_edits_survive_back_and_the_saved_cohort_can_be_edited(page, server, tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 40)).round(2)).add_prefix("lab_")
    frame = pd.concat([simulate_frame(), noise], axis="columns")
    frame.to_csv(tmp_path / "register.csv", index=False, sep=";", decimal=",")
    visit_page(page, "/data?view=columns")
    upload_file(page, tmp_path / "register.csv")

    set_label(page, 4, "Yearly pay")
    set_role(page, 3, "Excluded")
    page.locator(".dvn-scroller").evaluate(f"grid => grid.scrollTop = {20 * ROW_HEIGHT}")
    set_label(page, 0, "Sodium")
    assert page.locator(".dvn-scroller").evaluate("grid => grid.scrollTop") == 20 * ROW_HEIGHT
    click_navigation_link(page, "Home")
    page.go_back()
    wait_until_idle(page)
    page.get_by_role("textbox", name="Name").fill("Typed last")
    first = save_cohort(page, server)
    labels = (get_column(first, "income").label, get_column(first, "lab_13").label)
    assert (first.name, labels, "bmi" in first.frame) == ("Typed last", ("Yearly pay", "Sodium"), False)

    page.get_by_role("button", name="Edit").click()
    wait_until_idle(page)
    set_label(page, 1, "Age at entry")
    page.reload()
    wait_until_idle(page)
    set_role(page, 3, "Predictor")
    expect(page.get_by_text("'bmi' can't be restored")).to_be_visible()
    upload_file(page, tmp_path / "register.csv")
    second = save_cohort(page, server)
    labels = (get_column(second, "income").label, get_column(second, "age").label)
    assert (second.name, labels, "bmi" in second.frame) == (
        "Typed last, version 2",
        ("Yearly pay", "Age at entry"),
        True,
    )
    assert list_errors(page) == []
