import pytest

from stroke_core.api.workspace import Workspace
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.training.study import Study
from stroke_core.ui.results.views import VIEWS
from tests.reports.runs import create_edge_case_run, create_grid_run
from tests.training.helpers import train_run_in_process
from tests.ui.headless import run_page

TOPICS = ("grid", "roc", "variables", "classes", "tuning", "cost")
QUERIES = [{"view": view.key} for view in VIEWS if view.tab != "Model"] + [
    {"view": "methods", "topic": each} for each in TOPICS
]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("results"))
    plain = train_run_in_process(workspace, simulate_cohort(600), Study(name="Plain"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STROKELAB_HOME", str(workspace.home))
        patch.setattr("stroke_core.jobs.queue.ensure_worker", lambda home: None)
        yield {"grid": create_grid_run(workspace), "edge_case": create_edge_case_run(workspace), "plain": plain}


def get_page_text(page):
    headers = [str(list(table.value.columns)) + table.value.to_csv() for table in page.dataframe]
    texts = [each.value for kind in (page.markdown, page.caption, page.subheader, page.warning) for each in kind]
    return " ".join(texts + headers).replace("\\", "")


def get_metric_values(page):
    return {tile.label: tile.value for tile in page.metric}


@pytest.mark.parametrize("query", QUERIES, ids=lambda query: "-".join(query.values()))
def test_every_view_opens_with_the_headline_and_calls_no_case_control_score_a_risk(runs, query):
    grid = run_page("results", run=runs["grid"].id, pipeline="pearson.hot_deck.smote.logistic", **query)
    constant = run_page("results", run=runs["edge_case"].id, pipeline="none.pmm.none.naive_bayes", **query)
    assert not grid.exception
    assert not constant.exception
    assert "is the best of 7 pipelines" in get_page_text(grid)
    assert "risk" not in get_page_text(constant).lower().replace("risk profile", "")
    assert not any("risk" in chart.proto.spec.lower() for chart in constant.get("plotly_chart"))


def test_a_failed_pipeline_is_shown_with_its_reason_and_no_leaky_figure_is_ranked(runs):
    text = get_page_text(run_page("results", run=runs["grid"].id))
    assert "failed: It ran out of memory." in text
    assert "leaky" not in text.lower()


def test_one_threshold_drives_the_tiles_and_the_leaderboard(runs):
    page = run_page("results", run=runs["grid"].id)
    before = get_metric_values(page)["Sensitivity"]
    page.slider[0].set_value(60.0).run()
    assert get_metric_values(page)["Sensitivity"] != before
    assert f"{page.dataframe[0].value['Sensitivity at 60%'][0]:.1%}" == get_metric_values(page)["Sensitivity"]
    page.number_input[0].set_value(95.0).run()
    assert 95 <= float(get_metric_values(page)["Sensitivity"][:-1]) < 96
    next(button for button in page.button if button.label == "Reset").click().run()
    assert get_metric_values(page)["Sensitivity"] == before


@pytest.mark.parametrize("threshold", ["0", "0.999", "1", "nan", "-1", "words"])
@pytest.mark.parametrize("view", ["curves", "threshold"])
def test_any_threshold_in_a_link_opens(runs, view, threshold):
    assert not run_page("results", run=runs["plain"].id, view=view, threshold=threshold).exception


def test_runs_with_other_splits_are_compared_by_subject(runs):
    page = run_page("results", run=runs["plain"].id, view="compare", other_run=runs["grid"].id)
    assert "of Grid: the difference in AUC" in get_page_text(page)
    assert "has different splits" in get_page_text(page)


def test_a_score_for_some_people_says_so(runs):
    assert "A published score,400," in get_page_text(run_page("results", run=runs["grid"].id))
    assert "Only the 400 participants" in get_page_text(
        run_page("results", run=runs["grid"].id, view="compare", other="chs-2002")
    )


def test_an_unaudited_run_offers_its_own_study_with_the_audit(runs, monkeypatch):
    submitted = []
    monkeypatch.setattr(
        Workspace, "submit_run", lambda self, cohort_id, study, scheduler: submitted.append(study) or runs["grid"]
    )
    monkeypatch.setattr("stroke_core.ui.results.launch.navigate_to", lambda path, **query: None)
    page = run_page("results", run=runs["plain"].id, view="audit")
    next(button for button in page.button if button.label == "Run the audit").click().run()
    assert submitted == [runs["plain"].study.changed(audit=True, name="Plain, audited")]


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("ratios", "Odds ratio (95% CI)"),
        ("curves", "Effect of Age"),
        ("formula", "Start each missing value"),
        ("patient", "and a risk of"),
        ("nomogram", "top scale"),
    ],
)
def test_equation_view_shows_each_part(runs, part, expected):
    runs["plain"].perform_job("effects", "none.pmm.none.logistic")
    page = run_page("results", run=runs["plain"].id, view="equation", part=part)
    assert not page.exception
    assert expected in get_page_text(page)
