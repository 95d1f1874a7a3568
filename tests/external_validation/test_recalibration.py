from dataclasses import replace

import numpy as np
import pytest

import stroke_core as strokelab
from stroke_core.api.saved_models import list_models
from stroke_core.clinic.assessment import assess_patient
from stroke_core.clinic.risk_statement import build_risk_statement
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.external_validation.recalibration import recalibrate_model
from stroke_core.external_validation.validation import validate_externally
from stroke_core.training.study import Study
from tests.clinic.model_bundles import fit_bundle, get_simulated_bundle
from tests.clinic.test_equation_files import DOCUMENTED, load_variant


@pytest.mark.parametrize("row_count", [300, 2000])  # with few events only the intercept is fitted
@pytest.mark.parametrize("is_calibrated", [False, True])
@pytest.mark.parametrize("classifier", ["logistic", "knn"])  # nearest neighbours give risks of exactly 0
def test_recalibrated_mean_risk_equals_observed_risk(classifier, is_calibrated, row_count):
    bundle = fit_bundle(simulate_cohort(400), classifier, study=Study(calibrate=is_calibrated))
    cohort = simulate_cohort(row_count, seed=1)
    recalibrated = recalibrate_model(validate_externally(bundle, cohort))
    assert recalibrated.predict_encoded_risk(cohort.X).mean() == pytest.approx(cohort.y.mean(), abs=1e-6)


def test_recalibrated_model_makes_its_own_statements():
    cohort = simulate_cohort(1000, seed=1)
    cohort = replace(cohort, outcome=cohort.outcome.model_copy(update={"meaning": "unstated", "horizon_years": None}))
    recalibrated = recalibrate_model(validate_externally(get_simulated_bundle("enriched"), cohort))
    details = " ".join(build_risk_statement(assess_patient(recalibrated, recalibrated.make_example_inputs())).details)
    assert "over-represented" not in details
    assert details.endswith("This model has no uncertainty interval.")


def test_kaggle_file_is_enriched_only_at_a_high_event_rate(real_data):
    names = "healthcare-dataset-stroke-data.csv", "train_2v.csv"
    meanings = [strokelab.load_cohort(real_data / "kaggle" / name).outcome.meaning for name in names]
    assert meanings == ["enriched", "unstated"]


def test_score_leaves_out_rows_with_unknown_input():
    cohort = simulate_cohort(1000)
    cohort = replace(
        cohort, frame=cohort.frame.assign(systolic_bp=cohort.frame["systolic_bp"].mask(cohort.X[:, 6] > 1))
    )
    validation = validate_externally(load_variant(), cohort)
    is_eligible = cohort.frame["age"].between(45, 79) & cohort.frame["systolic_bp"].notna()
    np.testing.assert_array_equal(validation.rows, np.flatnonzero(is_eligible))
    assert any("lack an input of the score" in warning for warning in validation.warnings)


def test_equation_file_is_imported_validated_recalibrated_published_and_exported(workspace, tmp_path):
    (tmp_path / "entered.toml").write_text(DOCUMENTED, "utf-8")
    report = strokelab.validate_model(strokelab.import_model(tmp_path / "entered.toml"), simulate_cohort(2000))
    assert report.metrics.loc["observed_to_expected", "low"] > 1.2
    published = strokelab.publish_model(report.recalibrate("Recalibrated").key, "For the ward")
    assert "For the ward" in [each.name for each in list_models(strokelab.Workspace(workspace.home, "colleague"))]

    strokelab.export_model(published, tmp_path / "exported.toml")
    scored = report.details.cohort
    risks = strokelab.predict_risk(tmp_path / "exported.toml", scored.frame)["risk"]
    assert risks.mean() == pytest.approx(scored.y.mean(), abs=1e-6)
