import pytest
from streamlit.testing.v1 import AppTest

from stroke_core.api import saved_models
from stroke_core.clinic.risk_statement import format_risk
from stroke_core.clinic.scores import SCORES
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.ingestion.loading import load_cohort
from stroke_core.jobs.model_job import ensure_model_bundle
from stroke_core.persistence.model_files import serialize_model
from stroke_core.training.study import Study
from tests.clinic.model_bundles import fit_bundle, get_simulated_bundle, make_cohort_with_informative_missingness
from tests.clinic.worked_examples import EXAMPLES
from tests.training.helpers import train_run_in_process
from tests.ui.headless import find_widget, run_page

HOSTILE = "<img src=x onerror=alert(1)> ![a](http://127.0.0.1/a.png)"


@pytest.fixture(autouse=True)
def _no_worker(workspace, monkeypatch):
    monkeypatch.setattr("stroke_core.jobs.queue.ensure_worker", lambda home: None)


def get_html(app):
    assert not app.exception
    return " ".join(element.proto.body for element in app.get("html") if "<style>" not in element.proto.body)


def get_risk_text(app):
    return get_html(app).partition('class="sl-figure">')[2].partition("<")[0]


def import_bundle(workspace, bundle):
    return saved_models.import_model(workspace, serialize_model(bundle), "model").key


def run_publish_page(run_id, pipeline_id):
    from stroke_core.ui.context import get_workspace
    from stroke_core.ui.results.publish import show_publish_panel

    show_publish_panel(get_workspace().run(run_id), pipeline_id)


def open_panel(run, pipeline_id):
    ensure_model_bundle(run, pipeline_id)
    return AppTest.from_function(run_publish_page, args=(run.id, pipeline_id), default_timeout=60).run()


def enter_values(app, key, values):
    for column in SCORES[key].columns:
        if column.name in values:
            widget = find_widget(app.button_group if column.levels else app.text_input, column.label)
            widget.set_value(str(values[column.name]))
    return app.run()


@pytest.mark.parametrize("key", SCORES)
def test_form_gives_worked_examples(key):
    app = run_page("patient", model=key)
    for example in (example for example in EXAMPLES if example.key == key):
        note = enter_values(app, key, example.values).code[0].value
        assert f"{format_risk(float(example.percent) / 100)} risk of" in note.partition("\n")[0]
        assert example.points is None or f"{example.points} points" in note


def test_score_starts_blank_and_gives_only_range_until_complete():
    app, values = run_page("patient"), EXAMPLES[0].values
    assert "The answer appears here" in get_html(app)
    assert not any(field.value for field in (*app.text_input, *app.button_group))

    enter_values(app, "framingham-2017", {name: value for name, value in values.items() if name != "diabetes"})
    assert get_risk_text(app) == ""
    assert (
        "Fill in: Diabetes. Until then, the risk of stroke within 10 years could be anywhere from 1.7% to 6.6%"
        in get_html(app)
    )
    assert get_risk_text(enter_values(app, "framingham-2017", values)) == "1.7%"
    assert "Earlier stroke: No" in get_html(app)

    find_widget(app.button, "Clear").click().run()
    assert not any(field.value for field in (*app.text_input, *app.button_group))


def test_values_carry_across_models_and_other_models_are_summarized():
    app = enter_values(run_page("patient"), "framingham-2017", EXAMPLES[2].values | {"age": 66})
    assert "Needs: Total cholesterol; HDL cholesterol; eGFR or creatinine; On a statin." in get_html(app)
    find_widget(app.button_group, "Earlier stroke").set_value("Yes").run()
    app.selectbox[0].set_value("cha2ds2-vasc").run()
    enter_values(app, "cha2ds2-vasc", dict.fromkeys(("heart_failure", "hypertension", "vascular_disease"), "No"))
    assert get_risk_text(app) == "3 points"
    assert get_html(app).count("Not for this person. It predicts a first stroke") == 3
    app.selectbox[0].set_value("framingham-2017").run()
    assert "<strong>3 points</strong> (3.2% risk of ischaemic stroke within a year" in get_html(app)


def test_model_stays_when_another_is_published_and_says_when_it_is_withdrawn(workspace):
    app = find_widget(run_page("patient").button, "Example").click().run()
    key = saved_models.publish_predictor(workspace, get_simulated_bundle()).key
    assert (get_risk_text(app.run()), app.selectbox[0].value) == ("17%", "framingham-2017")
    assert "Test model" in get_html(app)

    app.selectbox[0].set_value(key).run()
    saved_models.withdraw_model(workspace, key)
    for visit in (app.run(), run_page("patient")):
        assert (get_risk_text(visit), "withdrawn" in visit.warning[0].value) == ("", True)


def test_an_impossible_value_or_the_wrong_person_takes_the_figure_away():
    app = find_widget(run_page("patient").button, "Example").click().run()
    assert get_risk_text(app) == "17%"
    find_widget(app.text_input, "Systolic").set_value("1500").run()
    assert (get_risk_text(app), "50 to 300" in app.error[0].value) == ("", True)
    find_widget(app.text_input, "Systolic").set_value("150")
    find_widget(app.text_input, "Age").set_value("40").run()
    assert (get_risk_text(app), "55 to 84" in get_html(app)) == ("", True)


def test_anticoagulants_are_asked_about_only_with_atrial_fibrillation():
    app = run_page("patient")
    assert not any("anticoagulant" in field.label for field in app.button_group)
    find_widget(app.button_group, "Atrial").set_value("Yes").run()
    assert any("anticoagulant" in field.label for field in app.button_group)


def test_either_unit_and_height_with_weight_give_the_same_risk(workspace):
    base = simulate_cohort(1000)
    # Glucose and BMI take the place of the variables that matter.
    frame = base.frame[["sex"]].assign(glucose=base.frame["systolic_bp"], bmi=base.frame["age"] / 2.5, stroke=base.y)
    bundle = fit_bundle(load_cohort(frame))
    app = run_page("patient", model=import_bundle(workspace, bundle))
    find_widget(app.button_group, "Sex").set_value("Female")
    find_widget(app.text_input, "Body mass").set_value("25")
    find_widget(app.text_input, "Glucose").set_value("144.128").run()
    expected = format_risk(bundle.risk(frame.head(1).assign(sex="Female", glucose=144.128, bmi=25))[0])
    assert get_risk_text(app) == expected

    find_widget(app.radio, "Unit of Glucose").set_value("mmol/L")
    find_widget(app.text_input, "Glucose").set_value("8")
    app.toggle[0].set_value(True).run()
    find_widget(app.text_input, "Height").set_value("180")
    find_widget(app.text_input, "Weight").set_value("81").run()
    assert (get_risk_text(app), "Assumed" in get_html(app)) == (expected, False)


def test_the_choice_is_remembered_and_the_patient_is_not():
    app = find_widget(run_page("patient").button, "Example").click().run()
    app.selectbox[0].set_value("chs-2002").run()
    assert find_widget(app.text_input, "Age").value == "72"
    later = run_page("patient")
    assert (later.selectbox[0].value, find_widget(later.text_input, "Age").value) == ("chs-2002", "")


def test_a_models_own_words_stay_text(workspace):
    bundle = get_simulated_bundle().replace_card(cohort=HOSTILE).rename(HOSTILE, HOSTILE)
    app = find_widget(run_page("patient", model=import_bundle(workspace, bundle)).button, "Example").click().run()
    assert "&lt;img" in get_html(app)
    assert "<img" not in get_html(app)
    assert not any("![a]" in text.value for text in (*app.markdown, *app.caption))


def test_a_run_needs_no_publishing_and_a_stale_one_can_be_refitted(workspace):
    run = train_run_in_process(workspace, simulate_cohort(), Study())
    bundle = ensure_model_bundle(run)
    app = find_widget(run_page("patient", model=run.id).button, "Example").click().run()
    assert get_risk_text(app) == format_risk(bundle.predict_encoded_risk(bundle.make_example()[None])[0])
    assert "no uncertainty interval" in get_html(app)

    (run.get_pipeline_directory(run.best().id) / "model.strokelab").write_bytes(b"damaged")
    assert get_risk_text(app.run()) == ""
    find_widget(app.button, "Fit it again").click().run()
    assert run.get_job_status("model", run.best().id).state == "queued"


def test_a_model_file_is_imported_on_the_page_and_a_pickle_is_refused():
    app = run_page("patient")
    app.file_uploader[0].set_value(("model.pkl", b"\x80\x04N.", "application/octet-stream")).run()
    assert "is a pickle" in app.error[0].value
    app.file_uploader[0].set_value(
        ("model.strokelab", serialize_model(get_simulated_bundle()), "application/zip")
    ).run()
    assert app.selectbox[0].value.startswith("model-")
    find_widget(app.button, "Yes, remove").click().run()
    assert (app.selectbox[0].value, "withdrawn" in app.warning[0].value) == (None, True)


def test_the_list_page_shows_risks_and_problems():
    app = run_page("patient-list", model="cha2ds2-vasc")
    header = "age,sex,atrial_fibrillation,heart_failure,hypertension,diabetes,vascular_disease,Stroke/TIA"
    app.file_uploader[1].set_value(
        ("list.csv", f"{header}\n780,F,1,0,1,1,0,0\n78,F,1,0,1,1,0,0".encode(), "text/csv")
    ).run()
    assert app.subheader[0].value == "1 of 2 patients have a figure"
    assert app.dataframe[-1].value["risk"].iloc[0] == pytest.approx(7.2)
    assert "0–120" in app.toggle[0].set_value(True).run().dataframe[-1].value["problems"].item()


def test_the_panel_publishes_and_asks_consent_to_export_rows(workspace, monkeypatch):
    monkeypatch.setattr("stroke_core.ui.results.publish.show_page_link", lambda *_, **__: None)
    run = train_run_in_process(workspace, simulate_cohort(), Study(classifiers=("knn",)))
    app = open_panel(run, run.best().id)
    find_widget(app.text_input, "Name").set_value("Ward model")
    find_widget(app.button, "Publish").click().run()
    assert [listing.name for listing in saved_models.list_run_models(workspace, run.id)] == ["Ward model"]
    assert app.download_button[0].proto.disabled
    assert not app.checkbox[0].check().run().download_button[0].proto.disabled


def test_the_panel_offers_pmm_in_place_of_a_constant_fill(workspace, monkeypatch):
    monkeypatch.setattr("stroke_core.ui.results.publish.navigate_to", lambda *_, **__: None)
    run = train_run_in_process(workspace, make_cohort_with_informative_missingness(), Study(imputers=("median",)))
    app = open_panel(run, run.best().id)
    assert not app.download_button
    (offer,) = app.button
    offer.click().run()
    assert [pipeline.id for pipeline in workspace.list_runs()[0].study.pipelines] == ["none.pmm.none.logistic"]
