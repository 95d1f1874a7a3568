"""Binning, gain ratio, chi-square and best-first against the output of WEKA 3.9.7."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn.datasets import load_breast_cancer

from stroke_core.methods.declaration import Rows
from stroke_core.methods.selectors.best_first import best_first
from stroke_core.methods.selectors.binning import count_by_class, cut_points, discretize_values, find_bin_starts
from stroke_core.methods.selectors.information import chi_squares, gain_ratios


def build_rows(x, y):
    return Rows(x, y, np.ones(len(y)), np.arange(len(y)))


@pytest.fixture(scope="module")
def cancer():
    return build_rows(*load_breast_cancer(return_X_y=True))


@pytest.fixture
def kaggle(real_data):
    frame = pd.read_csv(real_data / "kaggle" / "healthcare-dataset-stroke-data.csv").drop(columns="id")
    y = frame.pop("stroke").to_numpy()
    levels = [0 if name in ("age", "avg_glucose_level", "bmi") else frame[name].nunique() for name in frame]
    x = [frame[name].factorize()[0] if count else frame[name] for name, count in zip(frame, levels, strict=True)]
    return build_rows(np.column_stack(x), y), levels, list(frame)


def test_cuts_on_breast_cancer(cancer):
    assert cut_points(cancer.x[:, 0], cancer.y, cancer.weights) == pytest.approx([13.095, 15.045, 17.88])
    assert cut_points(cancer.x[:, 1], cancer.y, cancer.weights) == pytest.approx([18.635])


def test_gain_ratio_on_breast_cancer(cancer):
    scores = gain_ratios(cancer.x, cancer.y, [0] * 30)
    top = np.argsort(-scores)[:5]
    assert list(top + 1) == [23, 21, 24, 28, 8]
    assert scores[top] == pytest.approx([0.4443, 0.3872, 0.3851, 0.3844, 0.3288], abs=5e-5)


def test_best_first_on_breast_cancer(cancer):
    selection = best_first(cancer, [0] * 30)
    assert [position + 1 for position in selection.kept] == [2, 7, 8, 14, 19, 21, 23, 24, 25, 27, 28]
    assert -selection.history[-1] == pytest.approx(0.667, abs=5e-4)


def test_chi_square_is_pearsons_statistic_on_the_bins(cancer):
    scores = chi_squares(cancer.x, cancer.y, [0] * 30)
    for values, score in zip(cancer.x.T, scores, strict=True):
        table = pd.crosstab(discretize_values(values, 0, cancer.y, cancer.weights), cancer.y)
        assert score == pytest.approx(chi2_contingency(table, correction=False).statistic)


def test_samples_binned_together_match_each_binned_alone(cancer):
    copies = np.random.default_rng(0).poisson(1, (len(cancer.y), 6)).astype(float)
    values = np.where(np.arange(len(cancer.y)) % 9, cancer.x[:, 0], np.nan)
    distinct, counts, _ = count_by_class(values, cancer.y, copies)
    for starts, times in zip(find_bin_starts(counts), copies.T.astype(int), strict=True):
        alone = cut_points(values.repeat(times), cancer.y.repeat(times), np.ones(times.sum()))
        assert list(np.searchsorted(alone, distinct[starts])) == list(range(len(alone) + 1))


def test_kaggle_cuts(kaggle):
    rows, _, names = kaggle
    for name, cuts in {"age": [37.5, 56.5, 73.5], "avg_glucose_level": [162.045], "bmi": [21.45]}.items():
        assert cut_points(rows.x[:, names.index(name)], rows.y, rows.weights) == pytest.approx(cuts)


def test_kaggle_scores(kaggle):
    rows, levels, names = kaggle
    ratios = dict(zip(names, gain_ratios(rows.x, rows.y, levels), strict=True))
    expected = {
        "age": 0.0290885,
        "heart_disease": 0.0280585,
        "avg_glucose_level": 0.0229584,
        "hypertension": 0.0187058,
        "ever_married": 0.0107992,
        "work_type": 0.0058349,
        "bmi": 0.0056775,
    }
    assert {name: ratios[name] for name in expected} == pytest.approx(expected, abs=5e-8)
    statistics = dict(zip(names, chi_squares(rows.x, rows.y, levels), strict=True))
    expected = {"age": 424.496, "avg_glucose_level": 121.630, "heart_disease": 93.011}
    assert {name: statistics[name] for name in expected} == pytest.approx(expected, abs=5e-4)


def test_kaggle_best_first(kaggle):
    rows, levels, names = kaggle
    selection = best_first(rows, levels)
    kept = {names[position] for position in selection.kept}
    assert kept == {"age", "hypertension", "heart_disease", "avg_glucose_level"}
    assert -selection.history[-1] == pytest.approx(0.063, abs=5e-4)
