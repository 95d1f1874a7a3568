"""The contract of every registered method, checked inside a whole pipeline."""

import dataclasses
import io

import numpy as np
import pandas as pd
import pytest

from stroke_core.cohort.schema import Column, encode
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.methods.registry import REGISTRY
from stroke_core.persistence.estimator_files import deserialize_estimators, serialize_estimators
from stroke_core.training.final_model import fit_model
from stroke_core.training.study import Study
from tests.training.helpers import add_follow_up

ROW_COUNT = 300
SMALL_SETTINGS = {"n_estimators": 8, "iterations": 8, "epochs": 30, "agents": 6, "rounds": 4, "candidates": 3, "top": 4}
METHODS = [(family, key) for family, methods in REGISTRY.items() for key in methods]


@pytest.fixture(scope="module")
def cohort():
    """A cohort with numeric and categorical missing values, a constant column and an unobserved level."""
    plain = simulate_cohort(row_count=ROW_COUNT)
    site = pd.Categorical(np.resize(["A", "B", "A", "B", "B", "A", None], ROW_COUNT), ["A", "B", "Nobody's"])
    extra = (
        Column(name="site", label="Site", kind="category", levels=("A", "B", "Nobody's")),
        Column(name="constant", label="Constant"),
    )
    return dataclasses.replace(plain, frame=plain.frame.assign(site=site, constant=0.1), columns=plain.columns + extra)


def fit_pipeline(cohort, family, key):
    settings = {
        name: {
            one.key: {s: SMALL_SETTINGS[s] for s in SMALL_SETTINGS.keys() & one.defaults.keys()}
            for one in methods.values()
        }
        for name, methods in REGISTRY.items()
    }
    choice = {"tuner": key} if family == "tuners" else {family: (key,)}
    study = Study(seed=3, device="cpu", settings=settings, validation={"inner_folds": 2}, **choice)
    if family == "classifiers" and REGISTRY[family][key].uses_follow_up:
        cohort = add_follow_up(cohort)
    return fit_model(cohort, study, study.pipelines[0])


def build_edge_case_patients(frame):
    patients = frame.head(12).astype({"site": object, "region": object})
    patients.loc[0, "site"] = "Nobody's"
    patients.loc[1, "region"] = "Not in the schema"
    patients.loc[2] = np.nan
    patients.loc[3, ["constant", "age"]] = [5.0, 120.0]
    return patients


def contains_training_rows(saved, model, cohort):
    """Return whether a stored array has one row per participant, or a participant's encoded row."""
    arrays = [array for array in np.load(io.BytesIO(saved)).values() if isinstance(array, np.ndarray)]
    encoded = model.preprocessor.transform(encode(cohort.frame, model.columns))
    matrices = [array for array in arrays if array.shape[1:] == encoded.shape[1:] and array.dtype.kind == "f"]
    return any(array.shape[:1] == (ROW_COUNT,) for array in arrays) or any(
        np.isclose(matrix[:, None], encoded, atol=1e-5).all(axis=2).any() for matrix in matrices
    )


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning", "error::FutureWarning")
@pytest.mark.parametrize(("family", "key"), METHODS)
def test_contract(cohort, family, key, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    model, patients = fit_pipeline(cohort, family, key), build_edge_case_patients(cohort.frame)

    risk = model.risk(cohort.frame)
    assert risk[cohort.y == 1].mean() > risk[cohort.y == 0].mean()
    edge_case_risk = model.risk(patients)
    assert ((edge_case_risk > 0) & (edge_case_risk < 1)).all()
    assert [model.risk(patients[row : row + 1])[0] for row in range(5)] == pytest.approx(edge_case_risk[:5], abs=1e-5)
    np.testing.assert_array_equal(fit_pipeline(cohort, family, key).risk(cohort.frame), risk)

    saved = serialize_estimators((model.preprocessor, model.classifier))
    keeps_rows = any(REGISTRY[family][member].keeps_rows for member in Study().expand_members(family, (key,)))
    assert contains_training_rows(saved, model, cohort) == keeps_rows
    preprocessor, classifier = deserialize_estimators(saved, key)
    loaded = dataclasses.replace(model, preprocessor=preprocessor, classifier=classifier)
    np.testing.assert_array_equal(loaded.risk(patients), edge_case_risk)

    assert capfd.readouterr().out == ""
    assert not list(tmp_path.iterdir())
