import numpy as np
import pytest
from scipy.special import expit

from stroke_core.methods.imputers.fills import HotDeckImputer
from stroke_core.methods.imputers.matching import MatchingImputer
from stroke_core.methods.regression import fit_logistic_regression, pool_contrasts

LEVELS = (0, 0, 2, 3)
TRUE_COEFFICIENTS = np.array([0.5, 0.6, 0.8, 0.0, 1.0])


def build_design(X):
    return np.column_stack([X[:, :3], X[:, 3] == 1, X[:, 3] == 2])


def simulate(seed, row_count=10_000):
    """Return complete rows, outcomes, and the rows with 40% of three columns missing at random given age."""
    rng = np.random.default_rng(seed)
    age = rng.normal(size=row_count)
    pressure = 0.4 * age + rng.normal(size=row_count)
    X = np.column_stack([age, pressure, rng.random(row_count) < expit(age - 1), rng.integers(3, size=row_count)])
    y = (rng.random(row_count) < expit(-2.8 + build_design(X) @ TRUE_COEFFICIENTS)).astype(int)
    is_missing = (rng.random(X.shape) < expit(0.8 * age - 0.45)[:, None]) & [False, True, True, True]
    return X, y, np.where(is_missing, np.nan, X)


def fit_regression(X, y):
    return fit_logistic_regression(build_design(X), y, np.ones(len(y)), np.arange(len(y)))


def measure_retained_fractions(imputer):
    imputed, complete = [], []
    for seed in range(20):
        X, y, incomplete = simulate(seed)
        imputed.append(fit_regression(imputer.set_params(random_state=seed).fit_transform(incomplete, y), y))
        complete.append(fit_regression(X, y))
    means = [np.mean([estimate.coefficients for estimate in fits], axis=0) for fits in (imputed, complete)]
    return (means[0] / means[1])[[1, 2, 3, 5]]


@pytest.mark.parametrize("max_rows", [20_000, 4_000])
def test_matching_preserves_log_odds_ratios(max_rows):
    assert measure_retained_fractions(MatchingImputer(levels=LEVELS, max_rows=max_rows)) == pytest.approx(1, abs=0.1)


def test_hot_deck_attenuates_log_odds_ratios():
    assert measure_retained_fractions(HotDeckImputer(levels=LEVELS))[1:].max() < 0.65


def test_pooled_intervals_cover_true_coefficients():
    is_covered = []
    for seed in range(30):
        _, y, incomplete = simulate(seed, 1_200)
        imputer = MatchingImputer(imputations=8, shrink_outcome=False, levels=LEVELS, random_state=seed)
        pooled = pool_contrasts([fit_regression(X, y) for X in imputer.draw_imputations(incomplete, y)], np.eye(6)[1:])
        is_covered.append((pooled.lower < TRUE_COEFFICIENTS) & (pooled.upper > TRUE_COEFFICIENTS))
    assert np.mean(is_covered) > 0.9


def test_mostly_missing_noise_gains_no_association_with_outcome():
    rng = np.random.default_rng(0)
    y = (rng.random(3_000) < 0.1).astype(int)
    common = rng.normal(size=(3_000, 1))
    noise = np.where(rng.random((3_000, 20)) < 0.9, np.nan, common + rng.normal(size=(3_000, 20)))

    def measure_association(shrink_outcome):
        X = MatchingImputer(shrink_outcome=shrink_outcome, random_state=0).fit_transform(np.hstack([common, noise]), y)
        return np.abs(np.corrcoef((X - common)[:, 1:].T, y)[-1, :-1]).mean()

    assert measure_association(True) < 0.6 * measure_association(False)


def test_new_rows_get_the_regression_mean():
    X, y, incomplete = simulate(0)
    imputer = MatchingImputer(levels=LEVELS, random_state=0).fit(incomplete, y)
    imputed = imputer.transform([[-2, np.nan, 0, 1], [2.5, np.nan, np.nan, 1]])
    assert imputed[:, 1] == pytest.approx([-0.8, 1.0], abs=0.15)
    assert imputed[1, 2] == 1
    assert max(np.size(value) for value in vars(imputer).values()) < len(X) / 10
