import pytest

from stroke_core.explain.registry import EXPLAINER_LABELS
from stroke_core.jobs.explanation_job import MethodExplanations, PipelineExplanations
from tests.explain.stored import LOGISTIC, compute_explanations
from tests.ui.headless import run_page


@pytest.fixture
def open_page(finished_run, monkeypatch):
    monkeypatch.setenv("STROKELAB_HOME", str(finished_run.database.directory))
    compute_explanations(finished_run)

    def open_with_query(path, **query):
        app = run_page(path, run=finished_run.id, pipeline=LOGISTIC, **query)
        assert not app.exception
        return app

    return open_with_query


@pytest.mark.parametrize("view", [*EXPLAINER_LABELS, "agreement"])
def test_global_view_has_a_headline_and_a_chart(open_page, view):
    app = open_page("explain-model", view=view)
    assert "Age" in app.subheader[0].value
    assert app.get("plotly_chart")


@pytest.mark.parametrize("view", [*EXPLAINER_LABELS, "five"])
def test_local_view_explains_the_selected_row(open_page, view):
    app = open_page("explain-patient", view=view, who="row")
    app.number_input[0].set_value(7).run()
    assert not app.exception
    assert "This is row 7" in app.markdown[0].value
    assert app.get("plotly_chart")


def test_entered_patient_is_explained_and_absent_from_the_url(open_page):
    app = open_page("explain-patient", who="typed")
    assert not app.get("plotly_chart")
    next(field for field in app.text_input if field.label.startswith("Age")).set_value("83").run()
    assert "83 years" in app.subheader[0].value
    assert set(app.query_params) == {"run", "pipeline", "who"}


def test_failed_method_shows_its_cause_and_is_excluded_from_agreement(open_page, monkeypatch):
    stored = PipelineExplanations.read_stored
    monkeypatch.setattr(
        PipelineExplanations,
        "read_stored",
        lambda self, by: MethodExplanations(failure="No luck") if by == "lime" else stored(self, by),
    )
    app = open_page("explain-model", view="lime")
    assert "No luck" in app.warning[0].value
    assert app.button[0].label == "Try again"
    assert "4 methods" in open_page("explain-model", view="agreement").subheader[0].value
