import pytest

from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.training.study import PRESETS, Study, load_study
from tests.training.helpers import train_run_in_process
from tests.ui.headless import find_widget, run_page


@pytest.fixture
def cohort_id(workspace, monkeypatch):
    monkeypatch.setattr("stroke_core.jobs.queue.ensure_worker", lambda home: None)
    return workspace.add_cohort(simulate_cohort(400))


def click_button(page, label):
    next(button for button in page.button if button.label == label).click().run()


def open_options(page):
    page.session_state["train:options"] = True
    return page.run()


@pytest.mark.parametrize("opened", [False, True])
@pytest.mark.parametrize("preset", PRESETS)
def test_unedited_preset_equals_the_command_line_study(workspace, cohort_id, preset, opened):
    page = run_page("train", cohort=cohort_id, view=preset)
    click_button(open_options(page) if opened else page, "Train")
    (launched,) = workspace.list_runs(cohort_id)
    expected = load_study(preset).changed(data=launched.study.data, follow_up_classifiers=[])
    assert launched.get_status().state == "queued"
    assert launched.study.changed(settings={}) == expected.changed(settings={})
    for family, methods in expected.settings.items():
        assert all(launched.study.get_settings(family, key) == expected.get_settings(family, key) for key in methods)


def test_edited_settings_apply_while_collapsed(workspace, cohort_id):
    page = open_options(run_page("train", cohort=cohort_id))
    page.number_input(key="form:quick:classifiers:catboost:depth").set_value(5).run()
    page.session_state["train:options"] = False
    page.multiselect(key="form:quick:imputers").set_value(["median", "knn"])
    click_button(page, "Train")
    study = workspace.list_runs(cohort_id)[0].study
    assert (len(study.pipelines), study.get_settings("classifiers", "catboost")["depth"]) == (10, 5)


def test_study_without_a_classifier_is_rejected(cohort_id):
    page = run_page("train", cohort=cohort_id)
    page.multiselect(key="form:quick:classifiers").set_value([]).run()
    assert "at least one" in page.error[0].value
    assert "Train" not in [button.label for button in page.button]


def test_run_can_be_cancelled_and_resumed(workspace, cohort_id):
    queued = workspace.submit_run(cohort_id, load_study())
    page = run_page("train", run=queued.id)
    click_button(page, "Cancel")
    assert queued.get_status().state == "cancelled"
    click_button(page, "Resume")
    assert queued.get_status().state == "queued"


def test_method_keeps_its_settings_when_removed_and_added_again(workspace, cohort_id):
    page = open_options(run_page("train", cohort=cohort_id))
    page.number_input(key="form:quick:classifiers:catboost:depth").set_value(3).run()
    find_widget(page.multiselect, "Classifiers").set_value(["logistic"]).run()
    find_widget(page.multiselect, "Classifiers").set_value(["logistic", "catboost"]).run()
    assert page.number_input(key="form:quick:classifiers:catboost:depth").value == 3


def test_changed_preset_loses_its_caption_and_name_until_undone(workspace, cohort_id):
    page, summary = run_page("train", cohort=cohort_id), load_study().summary

    def has_summary():
        return any(summary == caption.value.replace("\\", "").replace("\u2060", "") for caption in page.caption)

    assert has_summary()
    find_widget(page.multiselect, "Classifiers").set_value(["logistic"]).run()
    assert not has_summary()
    click_button(page, "Train")
    (run,) = workspace.list_runs(cohort_id)
    assert (run.name, run.study.summary) == ("Quick, modified", "")
    assert find_widget(page.multiselect, "Classifiers").value == ["logistic"]
    click_button(page, "Undo the changes")
    assert has_summary()


def test_deleted_cohort_launches_nothing(workspace, cohort_id):
    workspace.add_cohort(simulate_cohort(300, seed=1))
    page = run_page("train", cohort=cohort_id)
    workspace.delete_cohort(cohort_id)
    click_button(page, "Train")
    assert "not in your workspace" in page.warning[0].value
    assert workspace.list_runs() == []


def test_start_from_an_earlier_run_repeats_its_study(workspace, cohort_id):
    earlier = workspace.create_run(cohort_id, Study(seed=7, classifiers=("naive_bayes",), imputers=("median",)))
    click_button(open_options(run_page("train", cohort=cohort_id, view="run", base_run=earlier.id)), "Train")
    assert [run.study for run in workspace.list_runs()] == [earlier.study] * 2


def test_run_that_its_budget_ended_is_not_shown_as_finished(workspace, cohort_id):
    run = train_run_in_process(workspace, simulate_cohort(400), Study(budget_minutes=1e-9))
    page = run_page("train", run=run.id)
    assert "Time budget reached" in page.markdown[0].value
    assert find_widget(page.button, "Resume")
