"""Ingestion keeps a model's AUC uninflated, and its mean risk unbiased."""

import numpy as np
import pandas as pd
import pytest

from stroke_core.cohort.mapping import Mapping
from stroke_core.evaluation.metrics import compute_auc
from stroke_core.ingestion.builtin import get_nhanes_path
from stroke_core.ingestion.chs_simulator import simulate_chs
from stroke_core.ingestion.loading import load_cohort
from stroke_core.training.study import Study
from tests.ingestion.samples import load_content, simulate_frame
from tests.training.helpers import validate_pipelines


def compute_predictions(cohort, classifier="logistic", **study):
    (result,) = validate_pipelines(cohort, Study(classifiers=(classifier,), **study)).values()
    return result.predictions


def test_duplicates_with_new_ids_do_not_inflate_auc():
    once = simulate_frame(500)
    tripled = pd.concat([once] * 3).assign(patient_id=np.arange(1500))

    def compute_forest_auc(frame, **mapping):
        return compute_auc(compute_predictions(load_content(frame, **mapping), "random_forest", calibrate=False))

    assert compute_forest_auc(tripled) < compute_forest_auc(once) + 0.02
    assert compute_forest_auc(tripled, group_copies=False) > compute_forest_auc(once) + 0.1


def test_mean_risk_on_simulated_chs_matches_true_risk(tmp_path):
    delivery = simulate_chs(column_count=30)
    baseline, events = delivery.write(tmp_path)

    risks = compute_predictions(load_cohort(baseline, Mapping(horizon=5), events)).risk

    assert risks.mean() == pytest.approx(delivery.compute_true_risk(5), rel=0.1)


def test_raw_nhanes_auc_is_not_inflated_by_age_at_stroke():
    assert (
        compute_auc(compute_predictions(load_cohort(get_nhanes_path()), calibrate=False, validation={"folds": 2}))
        < 0.88
    )


def test_framingham_ten_year_auc_matches_reference(real_data):
    assert (
        0.77
        < compute_auc(compute_predictions(load_cohort(real_data / "framingham/frmgham2.csv", Mapping(horizon=10))))
        < 0.81
    )
