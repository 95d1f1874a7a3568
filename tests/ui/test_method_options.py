import json

import pytest
from sklearn.linear_model import LogisticRegression

from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.methods.user_estimators import register_estimator
from stroke_core.training.study import Study
from tests.ui.headless import find_widget, run_page
from tests.ui.test_train import click_button, open_options


@pytest.fixture
def cohort_id(workspace, monkeypatch):
    monkeypatch.setattr("stroke_core.jobs.queue.ensure_worker", lambda home: None)
    return workspace.add_cohort(simulate_cohort(400))


def test_prespecified_predictors_reach_the_study(workspace, cohort_id):
    page = open_options(run_page("train", cohort=cohort_id))
    find_widget(page.multiselect, "Prespecified").set_value(["bmi"])
    click_button(page, "Train")
    assert workspace.list_runs(cohort_id)[0].study.force == ("bmi",)


def test_form_leaves_out_the_user_estimators_of_an_earlier_run(workspace, cohort_id):
    estimators = {"mine": {"token": register_estimator("mine", LogisticRegression()), "description": ""}}
    run = workspace.create_run(cohort_id, Study(classifiers=["logistic", "mine"], estimators=estimators))
    page = run_page("train", cohort=cohort_id, view="run", base_run=run.id)
    assert "only from Python: mine" in page.warning[0].value
    assert find_widget(page.multiselect, "Classifiers").value == ["logistic"]


def test_distributions_compare_by_a_binary_predictor(workspace):
    cohort = simulate_cohort(400)
    index, column = next(pair for pair in enumerate(cohort.predictors) if len(pair[1].levels) == 2)
    page = run_page("data", cohort=workspace.add_cohort(cohort), view="outcome")
    find_widget(page.selectbox, "Compare by").set_value(str(index)).run()
    for chart in (charts := page.get("plotly_chart")):
        names = [trace["name"] for trace in json.loads(chart.proto.spec)["data"]]
        assert names == [f"{column.label}: {level}" for level in column.levels]
    assert len(charts) == 4
