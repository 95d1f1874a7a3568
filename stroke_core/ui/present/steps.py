"""The steps of the tour. Every takeaway is computed from the run."""

import pandas as pd
import streamlit as st

from stroke_core.api.explanations import PipelineExplanations
from stroke_core.api.run import Run
from stroke_core.clinic.risk_statement import ASSOCIATION
from stroke_core.clinic.what_if import compute_what_if_curves
from stroke_core.evaluation.metric_specs import format_metric
from stroke_core.evaluation.ranking import build_audit_table, build_comparator_table
from stroke_core.explain.agreement import build_rank_table, describe_agreement, rank_variables
from stroke_core.explain.engines.engine import QLATTICE
from stroke_core.explain.example_patients import Patient
from stroke_core.explain.qlattice import explain_qlattice_locally
from stroke_core.explain.registry import EXPLAINER_LABELS, EXPLAINERS
from stroke_core.plots.explanations_formula import plot_formula_graph
from stroke_core.plots.explanations_shap import plot_beeswarm
from stroke_core.plots.explanations_tour import compute_event_rates_by_bin, plot_event_rates, plot_leakage_effect
from stroke_core.plots.patient import plot_what_if
from stroke_core.reports.explanation_model import build_model_view
from stroke_core.reports.explanation_patient import build_patient_view
from stroke_core.reports.explanation_view import describe_risk_meaning, relabel_columns
from stroke_core.ui.context import get_workspace, show_progress
from stroke_core.ui.explain.patient import show_cards
from stroke_core.ui.explain.views import get_explanation_or_show_status, list_ready_methods
from stroke_core.ui.present.layout import show_key_numbers, show_note, show_takeaway, show_tour_chart

STEPS = {
    "cohort": "The cohort",
    "honest": "Honest against leaky",
    "drivers": "What drives the model",
    **{method: f"One patient by {name}" for method, name in EXPLAINER_LABELS.items()},
    "five": "One patient, five ways",
    "what-if": "What if",
}
_MAX_ROWS = 7
_MAX_CURVES = 3
_OUTCOMES = {"past": "reported {} in the past", "future": "had {} in follow-up"}


def show_step(step: str, explanations: PipelineExplanations) -> None:
    if step in EXPLAINER_LABELS:
        _show_method_step(step, explanations)
    else:
        {
            "cohort": _show_cohort_step,
            "honest": _show_leakage_step,
            "drivers": _show_drivers_step,
            "five": _show_all_methods_step,
            "what-if": _show_what_if_step,
        }[step](explanations)


def _get_example_patient(explanations: PipelineExplanations) -> Patient:
    """Return the example that the URL parameter `who` names; by default the high-risk one."""
    examples = explanations.overview.examples
    return examples.get(st.query_params.get("who", ""), next(iter(examples.values())))


def _show_cohort_step(explanations: PipelineExplanations) -> None:
    cohort, overview = explanations.run.load_cohort(), explanations.overview
    names = rank_variables(explanations.explain_model("shap").importances)
    column = cohort.find_predictor("age") or next(
        each for each in overview.columns if not names or each.name == names[0]
    )
    outcome, row_count = cohort.outcome, len(cohort.y)
    noun, event = ("stroke", "a stroke") if outcome.is_stroke else (outcome.noun, f"the outcome “{outcome.label}”")
    outcome_phrase = _OUTCOMES.get(outcome.meaning, "had {}").format(event)
    size = f"{cohort.subject_count:,} people"
    size = size if cohort.subject_count == row_count else f"{row_count:,} records of {size}"
    counts = {
        "people": cohort.subject_count,
        "strokes" if outcome.is_stroke else "events": cohort.count_subjects(cohort.y == 1),
        "variables": len(cohort.predictors),
    }
    show_takeaway(
        f"{STEPS['cohort']} · {cohort.name}",
        f"Of {size}, {cohort.event_rate:.1%} {outcome_phrase}. "
        f"Saying “no {noun}” to everyone is already {1 - cohort.event_rate:.0%} accurate.",
    )
    numbers_column, chart_column = st.columns([1, 3], gap="large")
    with numbers_column:
        show_key_numbers({label: f"{count:,}" for label, count in counts.items()})
    with chart_column:
        show_tour_chart(plot_event_rates(compute_event_rates_by_bin(cohort, column), column, event), "strokes")


def _show_leakage_step(explanations: PipelineExplanations) -> None:
    run = _find_audited_run(explanations.run) or get_workspace().ensure_demo_audit()
    audited = _list_resampled_audits(run)
    if audited.empty and run.get_status().is_active:
        show_takeaway(STEPS["honest"], "One pipeline is being scored twice: honestly, and with the leak.")
        show_progress(run.get_status, "Training")
        return
    if audited.empty:
        show_takeaway(STEPS["honest"], "The audited pipeline did not finish.")
        show_note(run.get_status().cause)
        return
    pipeline = audited.loc[(audited["leaky_auc"] - audited["auc"]).idxmax()]
    show_takeaway(
        f"{STEPS['honest']} · {run.load_cohort().name}",
        f"Resample before the split, and the AUC reads {format_metric('auc', pipeline['leaky_auc'])}. "
        f"Split first, and the same pipeline scores {format_metric('auc', pipeline['auc'])}.",
    )
    age_alone = build_comparator_table(run).set_index("id")["auc"].get("age")
    show_tour_chart(plot_leakage_effect(pipeline["leaky_auc"], pipeline["auc"], age_alone), "leak")
    show_note(
        f"{pipeline['label']}. With the leak, made-up copies of the test patients are among the training rows. "
        "An AUC of 0.5 is chance."
    )


def _find_audited_run(run: Run) -> Run | None:
    """Return `run`, or else the newest run on its cohort, that has or is training an audit of a resampled pipeline."""
    for candidate in (run, *get_workspace().list_runs(run.cohort_id)):
        is_audit = candidate.study.audit and candidate.study.resamplers != ("none",)
        if is_audit and (candidate.get_status().is_active or not _list_resampled_audits(candidate).empty):
            return candidate
    return None


def _list_resampled_audits(run: Run) -> pd.DataFrame:
    return build_audit_table(run).query("resampler != 'none'")


def _show_drivers_step(explanations: PipelineExplanations) -> None:
    explanation, overview = explanations.explain_model("shap"), explanations.overview
    show_takeaway(
        f"{STEPS['drivers']} · {explanations.result.label}", build_model_view("shap", explanation, overview).answer
    )
    show_tour_chart(plot_beeswarm(explanation, overview, _MAX_ROWS), "drivers")
    show_note(f"Each dot is a person. To the right, their value raises their risk. {describe_risk_meaning(overview)}")


def _show_method_step(method: str, explanations: PipelineExplanations) -> None:
    overview, patient = explanations.overview, _get_example_patient(explanations)
    topic = f"{STEPS[method]} · {EXPLAINERS[method].question}"
    stage = explanations.read_stored(method)
    if stage is None or stage.failure:
        show_takeaway(topic, f"{EXPLAINER_LABELS[method]} is not ready.")
        get_explanation_or_show_status(explanations, method)
        return
    view = build_patient_view(method, explanations.explain_patient(method, patient), patient, overview, _MAX_ROWS)
    show_takeaway(topic, view.answer)
    if method == "qlattice":
        fitted = explanations.explain_model(method)
        result = f"Risk {explain_qlattice_locally(fitted, overview.get_patient_values(patient)).estimate:.1%}"
        show_tour_chart(plot_formula_graph(fitted.formula, overview.describe_patient(patient), result), method)
        show_note(f"Log-odds = {fitted.formula.text}")
        auc, model_auc = format_metric("auc", fitted.auc), format_metric("auc", fitted.model_auc)
        show_note(f"Held-out AUC {auc}, against the model’s {model_auc}. {QLATTICE.licence}")
    else:
        show_tour_chart(view.chart(), method)
        show_note(" ".join((*view.cautions, view.caption)))


def _show_all_methods_step(explanations: PipelineExplanations) -> None:
    overview, patient = explanations.overview, _get_example_patient(explanations)
    heading = st.container()
    answers = {method: explanations.explain_patient(method, patient) for method in list_ready_methods(explanations)}
    ranks = build_rank_table(
        {method: relabel_columns(explanation.importances, overview) for method, explanation in answers.items()}
    )
    with heading:
        show_takeaway(STEPS["five"], f"This person’s risk is {patient.risk:.1%}. {describe_agreement(ranks)}")
    show_cards(answers, patient, overview)
    show_note("The numbers are percentage points of risk. Orange raises it, and blue lowers it.")


def _show_what_if_step(explanations: PipelineExplanations) -> None:

    patient = _get_example_patient(explanations)
    curves = compute_what_if_curves(explanations.run.read_stored_model(explanations.result.id), patient.values)
    if not curves:
        show_takeaway(STEPS["what-if"], "This model uses nothing that this person could change.")
        return
    curves = sorted(curves, key=lambda curve: curve.risks.min() - curve.risks.max())[:_MAX_CURVES]
    widest = curves[0]
    show_takeaway(
        STEPS["what-if"],
        f"Among people who differ from this one only in “{widest.column.label}”, "
        f"the risk runs from {widest.risks.min():.1%} to {widest.risks.max():.1%}.",
    )
    max_risk = max(curve.risks.max() for curve in curves)
    for index, (container, curve) in enumerate(zip(st.columns(len(curves), gap="large"), curves, strict=True)):
        with container:
            figure = plot_what_if(curve, explanations.overview.threshold, max_risk).update_traces(text="")
            show_tour_chart(figure, f"what-if-{index + 1}")
    show_note(f"Orange marks this person, and the dotted line the threshold. {ASSOCIATION}")
