import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from stroke_core.cohort.mapping import ColumnOptions, FollowUp, Mapping
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.ingestion.chs_simulator import simulate_chs
from stroke_core.training.study import Study
from stroke_core.ui.data.column_editor import apply_column_edit
from tests.ingestion.samples import get_column, load_content, simulate_frame, write_to_bytes
from tests.ui.headless import run_page

FRAME = simulate_frame()
TIMED_FRAME = FRAME.assign(follow_up_years=np.linspace(0.5, 12, 200).round(2), died=np.resize([0, 0, 0, 1], 200))


def upload_file(app, content, name="cohort.csv", label="Add a"):
    content = content if isinstance(content, bytes) else content.to_csv(index=False).encode()
    uploader = next(widget for widget in app.file_uploader if widget.label.startswith(label))
    uploader.set_value((name, content, "text/csv")).run()
    assert not app.exception
    return app


def find_widget(widgets, label):
    return next(widget for widget in widgets if widget.label.replace("\\", "") == label)


def get_headline(app):
    assert not app.exception
    return app.subheader[0].value.replace("\\", "")


def save_cohort(app, workspace):
    find_widget(app.button, "Save").click().run()
    assert not app.exception
    return workspace.load_cohort(workspace.list_cohorts()[0].id)


@pytest.mark.parametrize("view", ["findings", "columns", "flow", "characteristics", "outcome", "gaps", "correlations"])
def test_each_view_of_a_saved_cohort_renders(workspace, view):
    app = run_page("data", cohort=workspace.add_cohort(simulate_cohort()), view=view)
    assert get_headline(app).startswith("400 participants")


def test_untouched_upload_equals_the_command_lines_cohort(workspace):
    app = upload_file(run_page("data"), FRAME)
    assert all(summary.is_builtin for summary in workspace.list_cohorts())
    save_cohort(app, workspace)
    assert workspace.list_cohorts()[0].id == workspace.add_cohort(load_content(FRAME.to_csv(index=False)))
    assert find_widget(app.button, "Delete")


def test_every_mapping_key_has_a_field(workspace):
    chs = simulate_chs(300, 20)
    app = upload_file(upload_file(run_page("data"), chs.baseline), chs.events, "events.csv")
    name = find_widget(app.selectbox, "Column").options[2]
    find_widget(app.selectbox, "Column").select(name).run()
    widgets = [*app.selectbox, *app.multiselect, *app.text_input, *app.checkbox]
    bound = {widget.key.partition(":")[2].replace("rule:", "follow_up.") for widget in widgets if widget.key}
    expected = {
        *(set(Mapping.model_fields) - {"follow_up", "columns", "builtin"}),
        *(f"follow_up.{key}" for key in FollowUp.model_fields),
        *(f"columns.{name}.{key}" for key in ColumnOptions.model_fields),
    }
    assert expected - bound == set()


def test_questions_are_asked_in_turn_and_have_no_default(workspace):
    frame = FRAME.assign(arm=FRAME["stroke"].map({0: "A", 1: "B"})).drop(columns="stroke")
    app = upload_file(run_page("data"), frame)
    assert (app.radio[0].value, len(app.subheader)) == (None, 0)
    app.radio[0].set_value("arm")
    find_widget(app.button, "Continue").click().run()
    find_widget(app.multiselect, "Your answer").select("B").run()
    find_widget(app.button, "Continue").click().run()
    assert get_headline(app).startswith(f"200 participants, {FRAME['stroke'].sum()} with")
    assert find_widget(app.multiselect, "Values that mean an event").value == ["B"]


def test_another_sheet_can_be_selected_when_the_first_is_invalid(workspace):
    def write(buffer):
        with pd.ExcelWriter(buffer, engine="openpyxl") as book:
            FRAME.to_excel(book, sheet_name="Bare", header=False)
            FRAME[:90].to_excel(book, sheet_name="Data")

    app = upload_file(run_page("data"), write_to_bytes(write))
    assert "no header" in app.error[0].value
    find_widget(app.selectbox, "Sheet").select("Data").run()
    assert get_headline(app).startswith("90 participants")


def test_tables_of_a_zip_are_joined_and_the_join_can_be_cleared(workspace):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("visit.csv", FRAME.drop(columns=["bmi", "income"]).to_csv(index=False))
        archive.writestr("labs.csv", FRAME[["patient_id", "bmi", "income"]][:150].to_csv(index=False))
    app = upload_file(run_page("data"), buffer.getvalue(), "delivery.zip")
    assert "use 6 columns" in get_headline(app)
    find_widget(app.selectbox, "Main table").select("visit.csv").run()
    find_widget(app.multiselect, "Join these tables to it").unselect("labs.csv").run()
    assert "use 4 columns" in get_headline(app)


def test_horizon_and_codes_survive_replacing_the_events_file(workspace):
    chs = simulate_chs(600, 20)
    app = upload_file(upload_file(run_page("data"), chs.baseline), chs.events[:-40], "draft.csv")
    find_widget(app.text_input, "Horizon, years").set_value("4,5").run()
    find_widget(app.text_input, "Missing-value codes of every column").set_value("-9").run()
    find_widget(app.button, "draft.csv").click().run()
    stored = save_cohort(upload_file(app, chs.events, "events.csv"), workspace)
    assert (stored.mapping.horizon, stored.mapping.missing_codes) == (4.5, ("-9",))
    assert stored.fingerprint == load_content(chs.baseline, chs.events, horizon=4.5, missing_codes=["-9"]).fingerprint


def test_proposals_can_be_cleared_and_recoded(workspace):
    app = upload_file(run_page("data"), TIMED_FRAME)
    find_widget(app.text_input, "Horizon, years").set_value("5").run()
    find_widget(app.multiselect, "Death: values of died").select("0").run()
    assert find_widget(app.multiselect, "Death").value == ["died"]
    find_widget(app.multiselect, "Death").unselect("died").run()
    find_widget(app.selectbox, "Keep rows together by").select("").run()
    stored = save_cohort(app, workspace)
    assert (stored.mapping.follow_up.death, stored.mapping.group, stored.target.has_marked_deaths) == ("", "", False)


def test_invalid_field_blocks_saving(workspace):
    app = upload_file(run_page("data"), TIMED_FRAME)
    find_widget(app.text_input, "Horizon, years").set_value("five")
    find_widget(app.button, "Save").click().run()
    assert "five" in app.error[0].value
    assert all(summary.is_builtin for summary in workspace.list_cohorts())


def test_grid_edits_change_the_mapping():
    frame = FRAME.assign(income=np.where(FRAME.index < 9, -9, FRAME["income"]))
    mapping = Mapping(exclude=["s*er", "t*"])
    edits = [
        ("patient_id", "Role", "Predictor"),
        ("sex", "Role", "Excluded"),
        ("town", "Role", "Predictor"),
        ("income", "Label", "Pay"),
        ("income", "Unit", "€"),
        ("income", "Missing-value codes", "0"),
    ]
    for name, heading, value in edits:
        column = get_column(load_content(frame, **mapping.model_dump()), name)
        mapping = apply_column_edit(mapping, column, heading, value, list(frame))
    cohort = load_content(frame, **mapping.model_dump())
    assert list(cohort.frame) == ["patient_id", "age", "bmi", "income", "town"]
    assert (get_column(cohort, "income").title, get_column(cohort, "income").missing_codes) == ("Pay, €", ("0",))
    assert cohort.frame["income"].min() == -9


def test_editing_gives_a_new_version_and_the_run_keeps_its_own(workspace):
    cohort_id = workspace.add_cohort(load_content(TIMED_FRAME.to_csv(index=False), horizon=5))
    run = workspace.create_run(cohort_id, Study())
    app = run_page("data", cohort=cohort_id)
    find_widget(app.button, "Edit").click().run()
    find_widget(app.text_input, "Horizon, years").set_value("10").run()
    find_widget(app.text_input, "The outcome's label").set_value("First stroke").run()
    reloaded = run_page("data", **app.query_params)
    stored = save_cohort(reloaded, workspace)
    assert (stored.name, stored.outcome.horizon_years) == ("cohort.csv, version 2", 10)
    assert stored.outcome.label == "First stroke"
    assert run.load_cohort().outcome.horizon_years == 5


def test_change_that_needs_the_file_keeps_the_other_edits(workspace):
    cohort_id = workspace.add_cohort(load_content(TIMED_FRAME, exclude=["town"]))
    app = run_page("data", cohort=cohort_id)
    find_widget(app.button, "Edit").click().run()
    find_widget(app.text_input, "Name").set_value("Ten years")
    find_widget(app.text_input, "Horizon, years").set_value("10").run()
    assert "file" in app.warning[0].value
    stored = save_cohort(upload_file(app, TIMED_FRAME, label="Add the file again"), workspace)
    assert (stored.name, stored.outcome.horizon_years, stored.mapping.exclude) == ("Ten years", 10, ("town",))


def test_deletion_asks_first_and_names_the_runs(workspace):
    cohort_id = workspace.add_cohort(simulate_cohort())
    workspace.create_run(cohort_id, Study(name="First try"))
    app = run_page("data", cohort=cohort_id)

    find_widget(app.button, "Delete").click().run()
    assert any("First try" in text.value for text in app.markdown)
    assert workspace.list_runs(cohort_id)

    find_widget(app.button, "Delete permanently").click().run()
    assert not app.exception
    assert not workspace.list_runs(cohort_id)
    assert not (workspace.home / "cohorts" / cohort_id).exists()
