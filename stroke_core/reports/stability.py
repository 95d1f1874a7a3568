"""Prediction instability: how far each participant's prediction moves between bootstrap refits of the model."""

import numpy as np
import pandas as pd
from scipy.special import expit

from stroke_core.clinic.model_bundle import ModelBundle
from stroke_core.cohort.schema import encode
from stroke_core.evaluation.logistic import compute_bounded_logit
from stroke_core.formatting import format_percent, format_threshold
from stroke_core.plots.validation import plot_instability
from stroke_core.reports.blocks import Block, Chart, Paragraph
from stroke_core.reports.methods_text import describe_sample_size
from stroke_core.reports.run_report import RunReport

_MAX_ROWS, _PLOTTED_ROWS, _PLOTTED_REFITS, _BAND_COUNT = 3000, 300, 25, 15


def build_stability_section(report: RunReport, bundle: ModelBundle) -> list[Block]:
    """Return the instability plot of `bundle`, the fitted pipeline in focus in `report`, which has its refits."""
    assert bundle.uncertainty is not None
    model, rng = bundle.model, np.random.default_rng(0)
    X = encode(report.cohort.frame.iloc[rng.permutation(len(report.cohort.y))[:_MAX_ROWS]], model.columns)
    risk = model.predict_encoded_risk(X)
    refit_risks = bundle.uncertainty.simulate_refit_risks(model, X, risk)
    mean_error = np.abs(refit_risks - risk[:, None]).mean()
    reclassified = ((refit_risks >= report.threshold) != (risk >= report.threshold)[:, None]).mean()
    headline = (
        f"In another sample of this size, a participant's {report.noun} would move by {100 * mean_error:.2g} "
        f"percentage points on average, and {format_percent(reclassified)} of participants would cross "
        f"the threshold of {format_threshold(report.threshold)}."
    )
    rows = np.flatnonzero(risk <= np.quantile(risk, 0.99))
    plotted = rows[:_PLOTTED_ROWS]
    bands = _compute_bands(risk[rows], refit_risks[rows])
    caption = (
        f"The modelling was repeated on {bundle.uncertainty.refit_count} bootstrap samples, and each refit is "
        "approximated by a regression on the predictors. A wide spread around the diagonal means that the sample is "
        "too small for individual predictions. The highest 1% are omitted."
    )
    figure = plot_instability(risk[plotted], refit_risks[plotted, :_PLOTTED_REFITS], bands, report.noun)
    return [
        Paragraph(headline, is_headline=True),
        Chart("Prediction instability", figure, caption),
        Paragraph(describe_sample_size(report)),
    ]


def _compute_bands(risk: np.ndarray, refit_risks: np.ndarray) -> pd.DataFrame:
    """Return the central 95% of `refit_risks`, from their deviations pooled within equal-width bins of `risk`."""
    deviations = compute_bounded_logit(refit_risks) - compute_bounded_logit(risk)[:, None]
    bins = np.digitize(risk, np.linspace(risk.min(), risk.max(), _BAND_COUNT, endpoint=False))
    rows = []
    for index in np.unique(bins):
        centre = risk[bins == index].mean()
        bounds = compute_bounded_logit(centre) + np.quantile(deviations[bins == index], [0.025, 0.975])
        rows.append((centre, *expit(bounds)))
    return pd.DataFrame(rows, columns=["x", "low", "high"])
