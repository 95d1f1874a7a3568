import re
import struct
from contextlib import suppress
from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import expect

from stroke_core.api import saved_models
from stroke_core.api.explanations import PipelineExplanations
from stroke_core.api.workspace import Workspace
from stroke_core.clinic.scores import SCORES
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.ingestion.loading import load_cohort
from stroke_core.jobs.supervisor import WORKER_LOCK
from stroke_core.persistence.model_files import read_model
from stroke_core.training.study import Study
from stroke_core.workspace.job_store import acquire_lock
from tests.browser.driver import (
    click_navigation_link,
    list_errors,
    navigate_in_history,
    select_from_list,
    skip_demo,
    start_server,
    visit_page,
    wait_until_idle,
)
from tests.training.helpers import train_run_in_process

AGE, PRESSURE, NAME = "73.4171", "163.829", "Synthetic name 5821"
RECORD_PRINTS = "window.print = () => (window.sheets ??= []).push(document.querySelector('.sl-sheet').textContent); 0"


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    """It trains nothing in the background."""
    with start_server(tmp_path_factory.mktemp("clinic")) as started:
        skip_demo(started.workspace_directory)
        with acquire_lock(Workspace(started.workspace_directory).database, WORKER_LOCK, timeout=0):
            yield started


@pytest.fixture(scope="module")
def glucose_run(server):
    base = simulate_cohort(600)
    frame = base.frame[["age", "sex"]].assign(glucose=base.frame["systolic_bp"], stroke=base.y)
    cohort = load_cohort(frame)
    cohort = replace(cohort, outcome=base.outcome)
    run = train_run_in_process(Workspace(server.workspace_directory), cohort, Study())
    for method in ("shap", "lime"):
        PipelineExplanations(run).compute(method)
    return run


def get_field(page, label):
    return page.get_by_role("textbox", name=re.compile(f"^{label}"))


def get_figure(page):
    return page.locator(".sl-figure").first


def enter_number(page, label, text):
    get_field(page, label).fill(text)
    page.keyboard.press("Enter")
    wait_until_idle(page)


def click_level(page, label, level):
    page.get_by_test_id("stButtonGroup").filter(has_text=label).get_by_text(level, exact=True).click()


def select_model(page, name):
    select_from_list(page, "Model", name)


def open_example(page, key):
    visit_page(page, f"/patient?model={key}")
    page.get_by_role("button", name="Example patient").click()
    wait_until_idle(page)


def test_keyboard_entry_prints_and_no_value_leaves_the_session(page, server, open_page):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    visit_page(page, "/patient?model=framingham-2017")
    get_field(page, "Age").focus()
    page.keyboard.type(AGE)
    for key in ("Tab", "Space", "Tab"):  # Female
        page.keyboard.press(key)
    page.keyboard.type(PRESSURE)
    page.keyboard.press("Tab")
    expect(
        page.get_by_text(re.compile("Fill in: On blood pressure treatment.*could be anywhere from 8.1% to"))
    ).to_be_visible()
    expect(page.locator(".sl-figure")).to_have_count(0)
    for column in SCORES["framingham-2017"].columns[3:]:
        click_level(page, column.label, "No")
    expect(get_figure(page)).to_have_text("8.3%")
    expect(page.locator(".sl-driver").first).to_contain_text("163.83 mmHg")
    expect(page.locator(".sl-people").first.locator(".sl-affected")).to_have_count(8)
    wait_until_idle(page)

    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1
    page.emulate_media(media="print")
    expect(page.locator(".sl-sheet")).to_be_visible()
    expect(get_field(page, "Age")).to_be_hidden()
    page.emulate_media(media="screen")
    stored_by_browser = page.evaluate("JSON.stringify([location.href, localStorage, sessionStorage, document.cookie])")

    other = open_page(server)
    visit_page(other, page.url)
    expect(get_field(other, "Age")).to_have_value("")
    expect(other.get_by_text("The answer appears here")).to_be_visible()

    click_navigation_link(page, "Patient list")
    header = "name,age,sex,systolic_bp,bp_treated,smoker,diabetes,cardiovascular_disease,atrial_fibrillation"
    content = f"{header}\n{NAME},{AGE},F,{PRESSURE},0,0,0,0,0\n{NAME},{PRESSURE},F,120,0,0,0,0,0\n".encode()
    for name in ("list.csv", "scored.csv"):  # the result is scored again
        upload = {"name": name, "mimeType": "text/csv", "buffer": content}
        page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(upload)
        expect(page.get_by_text("1 of 2 patients have a figure")).to_be_visible()
        wait_until_idle(page)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the list").click()
        content = download.value.path().read_bytes()
        assert f"{NAME},{AGE},F,{PRESSURE},0,0,0,0,0,0.08".encode() in content
    assert b"risk_in_file" in content
    assert list_errors(page) == []

    # The server's directory holds its workspace, its working directory and its log.
    traces = [text.encode() for text in (AGE, PRESSURE, NAME)] + [struct.pack("d", float(x)) for x in (AGE, PRESSURE)]
    contents = {"urls": " ".join([*urls, stored_by_browser]).encode()}
    for path in server.directory.rglob("*"):
        with suppress(OSError):  # a directory
            contents[str(path)] = path.read_bytes()
    assert str(server.directory / "server.log") in contents
    assert [location for location, content in contents.items() if any(trace in content for trace in traces)] == []


def test_decimal_comma_and_unsent_correction_are_used(page):
    open_example(page, "chs-2002")
    expect(get_figure(page)).to_have_text("7.7%")
    page.evaluate(RECORD_PRINTS)
    get_field(page, "Creatinine").fill("")
    page.keyboard.type("1,1")
    assert get_field(page, "Creatinine").get_attribute("inputmode") == "decimal"
    get_field(page, "Systolic").fill("175")
    page.get_by_role("button", name="Print summary").click()
    page.wait_for_function("window.sheets?.length == 1")
    get_field(page, "Systolic").fill("110")
    page.keyboard.press("Control+p")
    page.wait_for_function("window.sheets?.length == 2")
    first, second = page.evaluate("window.sheets")
    assert all(text in first for text in ("1.1 mg/dL", "175 mmHg", "24 points", "12%"))
    assert all(text in second for text in ("110 mmHg", "13 points", "5.0%"))


def test_record_carries_across_models_and_model_is_never_replaced(page, server):
    workspace = Workspace(server.workspace_directory)
    open_example(page, "framingham-2017")
    click_level(page, "Atrial fibrillation", "Yes")
    click_level(page, "Earlier stroke", "Yes")
    expect(page.get_by_text("This score is not for this person")).to_be_visible()
    select_model(page, "CHA₂DS₂-VASc")
    for label in ("Hypertension", "Heart failure", "Vascular disease"):
        click_level(page, label, "No")
    expect(get_figure(page)).to_have_text("3 points")

    key = saved_models.publish_predictor(workspace, SCORES["chs-2002"].rename("Ward model")).key
    enter_number(page, "Age", "73")
    expect(get_figure(page)).to_have_text("3 points")
    expect(page.locator(".sl-other", has_text="Ward model")).to_contain_text("already had one")
    select_model(page, "Ward model")
    saved_models.withdraw_model(workspace, key)
    enter_number(page, "Age", "74")
    expect(page.get_by_text("has been withdrawn")).to_be_visible()
    expect(page.locator(".sl-card")).to_have_count(0)
    select_model(page, "CHA₂DS₂-VASc")
    expect(get_field(page, "Age")).to_have_value("74")
    expect(page.get_by_test_id("stButtonGroup").locator("[aria-checked=true]")).to_have_count(8)
    expect(get_figure(page)).to_have_text("3 points")


def test_explain_shares_record_unit_and_population_check(page, glucose_run):
    open_example(page, glucose_run.id)
    page.get_by_text("mmol/L").click()
    enter_number(page, "Glucose", "9,5")
    expect(page.locator(".sl-driver", has_text="Glucose").first).to_contain_text("9.5 mmol/L")

    navigate_in_history(page, f"/explain-patient?run={glucose_run.id}&who=typed")
    expect(get_field(page, "Glucose")).to_have_value("9,5")
    expect(page.get_by_role("figure", name="SHAP for one patient")).to_contain_text("9.5 mmol/L")
    page.get_by_text("LIME", exact=True).click()
    expect(page.get_by_role("figure", name="LIME for one patient")).to_contain_text("mmol/L")
    expect(page.get_by_role("radio", name="mmol/L")).to_be_checked()
    enter_number(page, "Age", "110")
    expect(page.get_by_text("This model is not for this person")).to_be_visible()
    expect(page.get_by_text("The risk is")).to_have_count(0)

    click_navigation_link(page, "Patient")
    expect(get_field(page, "Age")).to_have_value("110")
    expect(page.get_by_text("This model is not for this person")).to_be_visible()


def test_export_uses_name_that_is_still_being_typed(page, glucose_run, tmp_path):
    visit_page(page, f"/results?run={glucose_run.id}&view=publish")
    for name in ("First name", "Second name"):
        get_field(page, "Name").fill(name)
        with page.expect_download() as download:
            page.get_by_role("button", name=re.compile("Export$")).click()
        download.value.save_as(path := tmp_path / download.value.suggested_filename)
        assert read_model(path).label == name


def test_list_asks_about_codes_and_offers_sheets(page, tmp_path):
    row = {"Age": 76, "CHF": 0, "HTN": 1, "Diabetes": 0, "Vascular disease": 0, "AF": 1, "Ward": "B"}
    with pd.ExcelWriter(tmp_path / "clinic.xlsx") as workbook:
        pd.DataFrame([row | {"Sex": "F", "Stroke/TIA": 1}] * 3).to_excel(workbook, sheet_name="Monday", index=False)
        coded = [row | {"Sex": code, "Stroke clinic": "N"} for code in (1, 2)]
        pd.DataFrame(coded).to_excel(workbook, sheet_name="Tuesday", index=False)
    visit_page(page, "/patient-list?model=cha2ds2-vasc")
    page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(tmp_path / "clinic.xlsx")
    expect(page.get_by_text("It runs from 9.7% to 9.7%")).to_be_visible()
    expect(page.get_by_text("Unused columns: 'Ward'.")).to_be_visible()

    for label, option in (
        ("Sheet", "Tuesday"),
        ("Earlier stroke", "Stroke clinic"),
        ("“1” is", "Male"),
        ("“2” is", "Female"),
    ):
        wait_until_idle(page)
        assert page.get_by_text("patients have a figure").count() == (label == "Sheet")
        select_from_list(page, label, option, exact=True)
    expect(page.get_by_text("It runs from 3.2% to 4.8%")).to_be_visible()
    click_navigation_link(page, "Patient")
    page.go_back()
    expect(page.get_by_text("It runs from 3.2% to 4.8%")).to_be_visible()
    assert list_errors(page) == []
