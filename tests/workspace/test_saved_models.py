import numpy as np
import pytest
from scipy.special import expit, logit

from stroke_core.api import saved_models
from stroke_core.api.workspace import Workspace
from stroke_core.clinic.scores import SCORES
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.errors import InputError
from stroke_core.jobs import model_job
from stroke_core.persistence.errors import NewerFormatError
from stroke_core.training.calibration import Calibration
from stroke_core.training.study import Study
from tests.clinic.model_bundles import make_cohort_with_informative_missingness
from tests.persistence.test_model_files import edit_manifest
from tests.training.helpers import train_run_in_process

LOGISTIC = "none.pmm.none.logistic"


@pytest.fixture(autouse=True)
def _no_worker(monkeypatch):
    monkeypatch.setattr("stroke_core.jobs.queue.ensure_worker", lambda home: None)


@pytest.fixture
def run(workspace):
    return train_run_in_process(workspace, simulate_cohort(), Study())


@pytest.fixture
def other(workspace):
    return Workspace(workspace.home, "someone else")


def keys(workspace):
    return {listing.key for listing in saved_models.list_models(workspace)} - set(SCORES)


def test_others_see_a_published_model_and_nothing_else(workspace, run, other):
    shared = saved_models.publish_model(workspace, run, LOGISTIC, "Ward model", "Adults over 40")
    content = saved_models.serialize_for_export(workspace, model_job.ensure_model_bundle(run))
    imported = saved_models.import_model(workspace, content, "model.strokelab")
    assert keys(workspace) == {shared.key, imported.key, run.id}
    assert keys(other) == {shared.key}

    package = saved_models.find_model(other, "Ward model")
    assert package.card.note == "Adults over 40"
    assert saved_models.find_source_run(other, package) is None
    assert saved_models.find_source_run(workspace, package).id == run.id
    assert saved_models.find_source_run(workspace, saved_models.open_model(workspace, imported.key)) is None
    assert not set(map(tuple, package.background)) & set(map(tuple, run.load_cohort().X))
    for key in (imported.key, run.id, f"../models/{imported.key}"):
        with pytest.raises(InputError, match="no run"):
            saved_models.open_model(other, key)
    with pytest.raises(InputError, match="Only the user who trained"):
        saved_models.serialize_for_export(other, package)
    with pytest.raises(InputError, match="Only its owner"):
        saved_models.withdraw_model(other, shared.key)
    saved_models.withdraw_model(workspace, shared.key)
    assert keys(other) == set()


@pytest.mark.parametrize("name", ["ward MODEL", "CHA₂DS₂-VASc", " ", "x" * 81])
def test_a_published_name_is_present_short_and_its_own(workspace, run, name):
    saved_models.publish_model(workspace, run, LOGISTIC, "Ward model")
    with pytest.raises(InputError, match="name"):
        saved_models.publish_model(workspace, run, LOGISTIC, name)


def test_a_model_published_before_its_interval_gains_it(workspace, run, other):
    key = saved_models.publish_model(workspace, run, LOGISTIC, "Ward model").key
    assert not saved_models.open_model(other, key).has_interval
    model_job.store_uncertainty(run, LOGISTIC, seconds=0.01)
    run.perform_job("uncertainty", LOGISTIC)
    package = saved_models.open_model(other, key)
    assert (package.has_interval, package.label) == (True, "Ward model")


def test_a_recalibrated_model_follows_the_line_and_goes_with_its_run(workspace, run, other):
    package = saved_models.open_model(other, saved_models.publish_model(workspace, run, LOGISTIC, "Ward model").key)
    cohort = simulate_cohort(seed=1)
    line = Calibration(-1 + 0.8 * package.calibration.intercept, 0.8 * package.calibration.slope)
    saved = saved_models.save_recalibrated_model(other, package.replace_calibration(line, cohort), "For us")
    assert saved.key in keys(other) - keys(workspace)
    expected = expit(-1 + 0.8 * logit(package.predict_encoded_risk(cohort.X)))
    np.testing.assert_allclose(saved_models.open_model(other, saved.key).predict_encoded_risk(cohort.X), expected)

    assert [listing.name for listing in saved_models.list_run_models(workspace, run.id)] == ["Ward model"]
    workspace.delete_run(run.id)
    assert list((workspace.home / "models").iterdir()) == []


def test_constant_imputation_of_informative_missingness_is_refused(workspace):
    run = train_run_in_process(workspace, make_cohort_with_informative_missingness(), Study(imputers=("median", "pmm")))
    median = model_job.ensure_model_bundle(run, "none.median.none.logistic")
    with pytest.raises(InputError, match=r"Body mass index.*none\.pmm\.none\.logistic"):
        saved_models.publish_model(workspace, run, median.card.pipeline_id, "Ward model")
    with pytest.raises(InputError, match="pmm"):
        saved_models.serialize_for_export(workspace, median)
    assert (
        model_job.select_clinical_result(run).id
        == model_job.make_default_imputer_study(run, median.model.pipeline)[0].id
        == LOGISTIC
    )
    assert saved_models.publish_model(workspace, run, LOGISTIC, "Ward model").key in keys(workspace)


def test_constant_imputation_of_uninformative_missingness_can_be_shared(workspace):
    run = train_run_in_process(workspace, simulate_cohort(), Study(imputers=("median",)))
    assert saved_models.publish_model(workspace, run, run.best().id, "Ward model").key in keys(workspace)


@pytest.mark.parametrize(
    "damage", [lambda whole: whole[:999], lambda whole: edit_manifest(whole, check_risks=[0] * 20)]
)
def test_a_stale_model_is_never_used_and_can_be_refitted(workspace, run, damage):
    risks = run.model().risk(run.load_cohort().frame)
    path = run.get_pipeline_directory(LOGISTIC) / "model.strokelab"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(model_job.StaleModelError, match="Fit it again"):
        run.model()
    assert run.best().predictions is not None
    refitted = saved_models.find_model(workspace, run.id, refit=True)
    np.testing.assert_array_equal(refitted.model.risk(run.load_cohort().frame), risks)


def test_a_stored_model_of_a_newer_format_is_not_refitted_over(workspace, run):
    run.model()
    path = run.get_pipeline_directory(LOGISTIC) / "model.strokelab"
    path.write_bytes(newer := edit_manifest(path.read_bytes(), format=3))
    with pytest.raises(NewerFormatError):
        saved_models.find_model(workspace, run.id, refit=True)
    assert path.read_bytes() == newer


def test_each_user_has_their_own_remembered_choice(workspace, other):
    saved_models.save_model_choice(workspace, "chs-2002")
    assert (saved_models.read_model_choice(workspace), saved_models.read_model_choice(other)) == ("chs-2002", None)
