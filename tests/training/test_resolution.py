from dataclasses import replace

import numpy as np

from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.methods.registry import REGISTRY
from stroke_core.training.final_model import fit_model
from stroke_core.training.resolution import resolve_study
from stroke_core.training.splits import create_outer_splits
from stroke_core.training.study import Study, parse_study
from tests.training.helpers import validate_pipelines

COHORT = simulate_cohort(300)


def test_resolved_study_is_unaffected_by_changed_registry_defaults(monkeypatch):
    studies = [Study(), Study(tuner="grid")]
    stored = [resolve_study(study, COHORT).to_toml() for study in studies]

    def predict_risks(study):
        return fit_model(COHORT, study, study.pipelines[0]).risk(COHORT.frame)

    expected = [predict_risks(study) for study in studies]
    logistic = REGISTRY["classifiers"]["logistic"]
    settings = tuple(replace(setting, default=1e-3, grid=(1e-3,)) for setting in logistic.settings)
    monkeypatch.setitem(REGISTRY["classifiers"], "logistic", replace(logistic, settings=settings))
    for study, text, risks in zip(studies, stored, expected, strict=True):
        np.testing.assert_array_equal(predict_risks(parse_study(text)), risks)
        assert not np.allclose(predict_risks(study), risks)


def test_stored_splits_replace_the_seeded_splits():
    splits = create_outer_splits(COHORT, Study(seed=5))
    (result,) = validate_pipelines(COHORT, Study(), splits=splits).values()
    np.testing.assert_array_equal(result.predictions.row, np.concatenate([split.test for split in splits]))
