import numpy as np
import pytest
from scipy.special import expit

from stroke_core.training.calibration import fit_calibration


def test_calibration_recovers_known_intercept_and_slope():
    generator = np.random.default_rng(0)
    true = generator.normal(-2, 1, 50_000)
    y = generator.random(len(true)) < expit(true)
    calibration = fit_calibration(expit((true + 3) / 2), y, np.ones(len(y)))
    assert (calibration.intercept, calibration.slope) == pytest.approx((-3, 2), abs=0.08)


@pytest.mark.parametrize("probability", [np.linspace(1, 0, 100), np.full(100, 0.3), np.arange(100) >= 80])
def test_calibration_preserves_ranking_and_event_rate_for_degenerate_scores(probability):
    y = (np.arange(100) >= 80).astype(int)
    risk = fit_calibration(probability, y, np.ones(100)).apply(probability)
    assert risk.mean() == pytest.approx(0.2, abs=1e-3)
    assert (np.diff(risk[np.argsort(probability)]) >= 0).all()
