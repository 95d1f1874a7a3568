"""The sections that present a model's equation: ratios, effect curves, formula, worked patient and nomogram."""

from itertools import batched

import numpy as np
import pandas as pd

from stroke_core.clinic.equation.nomogram import MAX_INPUT_COUNT, build_nomogram
from stroke_core.cohort.outcome_text import get_output_noun
from stroke_core.formatting import format_count, format_list, format_number
from stroke_core.jobs.effects_job import MAX_EFFECT_COLUMNS
from stroke_core.methods.registry import get_method
from stroke_core.plots.effects import plot_effect_curve, plot_ratios
from stroke_core.plots.nomogram import plot_nomogram, plot_risk_contours
from stroke_core.reports.blocks import Block, Chart, ChartPair, Heading, Paragraph, Table
from stroke_core.reports.equation_formula import (
    build_formula_section,
    build_imputation_section,
    build_worked_example_section,
)
from stroke_core.reports.model_equation import ModelEquation

_MAX_PLOTTED_RATIOS = 40
_MAX_CURVES = 12
_NEGLIGIBLE_PENALTY = 1e-3


def build_equation_section(equation: ModelEquation) -> list[Block]:
    """Return everything about `equation` that the report prints."""
    return [
        *([Paragraph(equation.substitution)] if equation.substitution else []),
        *build_ratio_section(equation),
        *build_curve_section(equation, nonlinear_only=True),
        Heading("The final formula"),
        *build_formula_section(equation.predictor),
        *build_worked_example_section(equation.predictor),
        *build_nomogram_section(equation),
        *build_imputation_section(equation.predictor.equation),
    ]


def build_ratio_section(equation: ModelEquation) -> list[Block]:
    """Return the adjusted ratios of `equation` as a forest plot and a table, with how they were estimated."""
    if (ratios := tabulate_ratios(equation)).empty:
        return [Paragraph("The effect of each variable depends on other variables, so no single ratio describes it.")]
    name = equation.ratio_name
    estimates = [
        _format_ratio(row["ratio"])
        + ("" if np.isnan(row["low"]) else f" ({_format_ratio(row['low'])} to {_format_ratio(row['high'])})")
        for _, row in ratios.iterrows()
    ]
    heading = name.capitalize() + (" (95% CI)" if equation.effects else "")
    frame = pd.DataFrame({"Variable": ratios["variable"], "Comparison": ratios["comparison"], heading: estimates})
    strongest = np.abs(np.log(ratios["ratio"].clip(1e-300))).nlargest(_MAX_PLOTTED_RATIOS).index.sort_values()
    caption = "Each is adjusted for the other variables, and precedes calibration."
    caption += f" The {_MAX_PLOTTED_RATIOS} furthest from 1 are shown." if len(ratios) > _MAX_PLOTTED_RATIOS else ""
    return [
        Chart(f"Adjusted {name}s", plot_ratios(ratios.loc[strongest], name), caption),
        Table(f"{name.capitalize()}s of the model", frame, describe_estimation(equation)),
    ]


def build_curve_section(equation: ModelEquation, nonlinear_only: bool = False) -> list[Block]:
    """Return the effect curves of the numeric variables of `equation`, or with `nonlinear_only` of the curved ones."""
    curves = [curve for curve in equation.curves if not nonlinear_only or equation.is_nonlinear(curve.column)]
    curves = sorted(curves or equation.curves, key=lambda curve: -np.ptp(curve.log_ratios))
    caption = f"Adjusted {equation.ratio_name}{', with its pointwise 95% CI' if equation.effects else ''}."
    charts = [
        Chart(f"Effect of {column.label}", plot_effect_curve(curve, column), caption)
        for curve in curves[:_MAX_CURVES]
        for column in [equation.get_column(curve.column)]
    ]
    blocks: list[Block] = [ChartPair(*pair) if len(pair) == 2 else pair[0] for pair in batched(charts, 2, strict=False)]
    if len(curves) > _MAX_CURVES:
        blocks.append(Paragraph(f"These are the {_MAX_CURVES} widest effects of {len(curves)}."))
    return blocks


def build_nomogram_section(equation: ModelEquation) -> list[Block]:
    """Return the nomogram of `equation`, or why it has none."""
    predictor = equation.predictor
    if (nomogram := build_nomogram(predictor)) is None:
        return [Paragraph(f"A nomogram needs at most {MAX_INPUT_COUNT} variables, and no interactions.")]
    caption = "Read each variable's points from the top scale, and add them."
    caption += " An effect that changes direction has several lines."
    if len(nomogram.scales) == 1:
        noun = get_output_noun(predictor.outcome)
        caption += f" The {noun}, after calibration, is below the total."
        return [Chart("Nomogram", plot_nomogram(nomogram, predictor.columns, noun=noun), caption)]
    event = predictor.outcome.noun
    return [
        Chart(f"Nomogram: points for {event}", plot_nomogram(nomogram, predictor.columns), caption),
        Chart("Nomogram: points for death", plot_nomogram(nomogram, predictor.columns, 1), "Add these separately."),
        Chart(
            "Nomogram: risk",
            plot_risk_contours(nomogram, event),
            f"The calibrated risk for the two totals. Death competes with {event}, so its points lower the risk.",
        ),
    ]


def tabulate_ratios(equation: ModelEquation) -> pd.DataFrame:
    """Return the `terms` of `equation` for a round step of each linear variable, and between a curve's quartiles."""
    spans = {
        contrast.column: contrast.values[0] - contrast.reference for contrast in equation.contrasts if contrast.values
    }
    rows = []
    for term in equation.terms.to_dict("records"):
        column = equation.get_column(term["column"])
        if column.levels:
            step, comparison = 1.0, f"{term['level']} vs {term['reference']}"
        elif equation.is_nonlinear(column.name):
            step, comparison = spans[column.name], f"{term['end']:g} vs {column.format_value(term['start'])}"
        else:
            step = 10.0 ** np.floor(np.log10(2 * spans[column.name]))
            comparison = f"per {column.format_value(step)}"
        with np.errstate(over="ignore"):
            scaled = {key: np.float64(term[key]) ** step for key in ("ratio", "low", "high")}
        rows.append(
            {"variable": column.label, "comparison": comparison, "label": f"{column.label}: {comparison}"} | scaled
        )
    return pd.DataFrame(rows)


def describe_estimation(equation: ModelEquation) -> str:
    """Return how the ratios of `equation` were estimated, and whatever makes them descriptive."""
    effects, pipeline = equation.effects, equation.pipeline
    if effects is None or pipeline is None:
        return (
            "The ratios are computed from the coefficients. Confidence intervals need the run that fitted the model, "
            f"and at most {MAX_EFFECT_COLUMNS} variables."
        )
    sentences = [
        f"From {format_count(effects.row_count, 'observation')} with {format_count(effects.event_count, 'event')}"
        f"{' over all follow-up' if equation.predictor.equation.baseline else ''}, "
        f"with {'robust (sandwich)' if effects.has_robust_errors else 'model-based'} standard errors."
    ]
    if effects.imputation_count:
        sentences.append(
            f"{effects.incomplete_row_count:,} had missing values, so the estimates are pooled by Rubin's rules over "
            f"{effects.imputation_count} imputations by predictive mean matching, and can differ from the final "
            "formula's coefficients."
        )
    if any(equation.is_nonlinear(curve.column) for curve in effects.curves):
        sentences.append("A curved effect is summarised by comparing two values, usually the quartiles.")
    reasons = []
    if pipeline.selector != "none":
        reasons.append("the variables were selected on the same data")
    if pipeline.resampler != "none":
        resampler = get_method("resamplers", pipeline.resampler).label
        reasons.append(f"the model was trained with resampling ({resampler}) whereas they are estimated without it")
    if effects.ridge_penalty is None:
        reasons.append("penalties learnt from the data shrink them towards 1")
    elif effects.ridge_penalty > _NEGLIGIBLE_PENALTY:
        reasons.append(f"a ridge penalty of {effects.ridge_penalty:.3g} shrinks them towards 1")
    if reasons:
        sentences.append(f"The ratios and intervals are descriptive, because {format_list(reasons)}.")
    return " ".join(sentences)


def _format_ratio(ratio: float) -> str:
    return "<0.01" if ratio < 0.005 else ">1000" if ratio > 1000 else format_number(ratio, ".2f")
