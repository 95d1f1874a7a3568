import numpy as np
import pytest
from scipy.special import expit

from stroke_core.evaluation.predictions import Predictions, build_test_set_predictions


@pytest.fixture
def plain():
    """One row for each person, with tied risks that are too extreme."""
    random = np.random.default_rng(3)
    logit = random.normal(-1.8, 1.1, 900)
    y = (random.random(900) < expit(logit)).astype(np.int8)
    return build_test_set_predictions(y, expit(1.3 * logit + 0.6).round(2).clip(0.01, 0.99))


@pytest.fixture
def clustered():
    """Three similar rows for each person, with censoring weights."""
    random = np.random.default_rng(4)
    subject_index = np.repeat(np.arange(700), 3)
    logit = random.normal(-1.2, 1.1, 700)
    y = (random.random(700) < expit(logit)).astype(np.int8)[subject_index]
    risk = expit(logit[subject_index] + random.normal(0, 0.3, 2100))
    row = np.arange(2100)
    return Predictions(
        row, subject_index % 5, 0 * row, subject_index * 7, y, random.uniform(1, 2.5, 700)[subject_index], risk
    )
