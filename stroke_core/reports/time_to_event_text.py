"""The sentences of the methods section on censoring and time-to-event models."""

from dataclasses import replace

from stroke_core.formatting import format_list, format_p_statement
from stroke_core.methods.registry import get_method
from stroke_core.reports.run_report import RunReport
from stroke_core.training.follow_up import get_evaluated_cohort


def describe_censoring(report: RunReport) -> str:
    """Return how the run of `report` weighted for censoring before the horizon, or "" if nobody was censored."""
    cohort = report.cohort
    if cohort.censoring != report.run.study.censoring:
        cohort = replace(cohort, censoring=report.run.study.censoring)
    evaluated = get_evaluated_cohort(cohort, report.run.study.validation)
    if not cohort.is_censored.any() or (fit := evaluated.censoring_fit) is None:
        return ""
    text = (
        f"The {cohort.count_subjects(cohort.is_censored):,} participants censored before the horizon had no outcome "
        "then; in the fitting of classifiers, calibration and every metric, the others were weighted by the inverse of "
    )
    if fit.p_value is None:
        return text + "the Kaplan–Meier probability of remaining uncensored."
    test = f"global test of dependent censoring, {format_p_statement(fit.p_value)}"
    if fit.is_kaplan_meier:
        text += f"the Kaplan–Meier probability of remaining uncensored ({test})."
    else:
        terms = " on the predictors" if fit.uses_predictors else ""
        strata = " stratified by site" if fit.is_stratified else ""
        text += f"their probability of remaining uncensored in a penalised Cox model{terms}{strata} ({test})."
    return text + " For training, the test and the weights were repeated within each training set."


def describe_time_to_event_models(report: RunReport) -> str:
    """Return how the time-to-event models of `report` were fitted and evaluated, or "" if there were none."""
    results = [(result.pipeline, result.incidence) for result, _ in report.ranked]
    times = {pipeline.classifier: incidence.times for pipeline, incidence in results if pipeline and incidence}
    if not times:
        return ""
    labels = format_list(get_method("classifiers", key).label for key in times)
    deaths = "death as a competing event" if report.cohort.target.has_marked_deaths else "any death as censoring"
    text = f"{labels} used all follow-up, including that of censored participants, with {deaths}."
    if report.run.study.calibrate:
        text += (
            " Each participant's cumulative hazard was scaled by the factor that calibrated their risk at the horizon."
        )
    years = format_list(f"{each:g}" for each in next(iter(times.values())))
    return f"{text} Cumulative incidence was evaluated at {years} years."
