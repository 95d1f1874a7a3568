"""The methods section of a paper, built from the record of a run."""

from collections.abc import Iterable

import numpy as np

from stroke_core.cohort.outcome_text import describe_outcome, describe_outcome_caveat
from stroke_core.cohort.sample_size import compute_riley_sample_size, count_parameters
from stroke_core.cohort.schema import Column
from stroke_core.evaluation.model_comparison import TIE_MARGIN
from stroke_core.formatting import format_count, format_list, format_percent, format_threshold
from stroke_core.methods.registry import get_method
from stroke_core.reports.added_value import describe_test, find_added_value
from stroke_core.reports.comparison_text import BASELINE_COMPARATORS, PAIRED_TEST_NAME
from stroke_core.reports.design_text import describe_splits
from stroke_core.reports.method_tables import FAMILIES
from stroke_core.reports.run_report import RunReport
from stroke_core.reports.time_to_event_text import describe_censoring, describe_time_to_event_models
from stroke_core.training.screening import matches_column

_MAX_NAMED_COLUMNS = 25


def build_methods_paragraphs(report: RunReport) -> dict[str, str]:
    """Return the paragraphs on the methods of `report`, by heading."""
    paragraphs = {
        "Participants and outcome": _describe_participants(report),
        "Predictors": _describe_predictors(report),
        "Sample size": describe_sample_size(report),
        "Preprocessing": _describe_preprocessing(report),
        "Models": _describe_models(report),
        "Validation": _describe_validation(report),
        "Statistical analysis": _describe_statistics(report),
    }
    if notes := report.run.read_record().notes:
        paragraphs["Departures from the plan"] = " ".join(notes)
    return paragraphs


def lowercase_label(label: str) -> str:
    """Return `label` for use within a sentence. Proper names, such as CatBoost, keep their capital."""
    first = label.split(" ", 1)[0]
    is_name = first[1:] != first[1:].lower() or first.startswith(("Pearson", "Harris", "Ant", "Bayes", "Cox", "Fine"))
    return label if is_name else label[:1].lower() + label[1:]


def format_column_labels(columns: Iterable[Column]) -> str:
    """Return the labels of `columns` as a list in prose."""
    labels = [lowercase_label(column.label) for column in columns]
    rest = [f"{len(labels) - _MAX_NAMED_COLUMNS} more"] if len(labels) > _MAX_NAMED_COLUMNS else []
    return format_list(labels[:_MAX_NAMED_COLUMNS] + rest)


def get_used_methods(report: RunReport, step: str) -> list[str]:
    """Return the keys of the methods of `step` in the finished pipelines of `report`, in the study's order."""
    used = {getattr(result.pipeline, step) for result, _ in report.ranked}
    return [key for key in getattr(report.run.study, FAMILIES[step]) if key in used]


def format_method_labels(report: RunReport, step: str, conjunction: str = "or") -> str:
    """Return the labels of the methods that `report` used for `step`, as a list in prose."""
    keys = get_used_methods(report, step)
    return format_list(
        (lowercase_label(get_method(FAMILIES[step], key).label) for key in keys if key != "none"), conjunction
    )


def describe_sample_size(report: RunReport) -> str:
    """Return the sample size of `report` against Riley's criteria."""
    cohort = report.cohort
    parameters, subject_count = count_parameters(cohort.predictors), cohort.count_subjects(~cohort.is_censored)
    needed = compute_riley_sample_size(parameters, cohort.event_rate)
    return (
        f"All eligible rows were used. For {format_count(parameters, 'parameter')} and an event rate of "
        f"{format_percent(cohort.event_rate)}, Riley's criteria require about {needed:,} participants, assuming a "
        f"Cox–Snell R² of 15% of its maximum; {subject_count:,} had a known outcome, which is "
        f"{'sufficient' if subject_count >= needed else 'insufficient'}."
    )


def describe_missing_values(report: RunReport) -> str:
    """Return the extent of missing values in `report`, and their imputation."""
    is_missing = np.isnan(report.cohort.X)
    method = format_method_labels(report, "imputer")
    if not is_missing.any():
        return "No predictor value was missing."
    details = ""
    if "pmm" in get_used_methods(report, "imputer"):
        count = int(report.run.study.get_settings("imputers", "pmm")["imputations"])
        details = (
            f" Predictive mean matching made {format_count(count, 'imputation')} of each fold's training rows, given "
            "their outcome; held-out rows were imputed by regression without the outcome."
        )
        if count > 1:
            details += " Regression coefficients were pooled, and other models' predictions averaged."
    return (
        f"Of predictor values, {format_percent(is_missing.mean())} were missing, in "
        f"{format_percent(is_missing.any(axis=1).mean())} of rows. Missing values were handled by {method}; no "
        f"indicator of missingness was used.{details}"
    )


def describe_imbalance(report: RunReport) -> str:
    """Return how `report` handled class imbalance."""
    used = get_used_methods(report, "resampler")
    if used == ["none"]:
        return "No resampling was used."
    compared = ", and compared with no resampling" if "none" in used else ""
    return (
        f"Training rows were resampled by {format_method_labels(report, 'resampler')}{compared}; held-out rows never "
        "were."
    )


def _describe_participants(report: RunReport) -> str:
    cohort = report.cohort
    rows = f" with {len(cohort.y):,} rows" if cohort.subject_count < len(cohort.y) else ""
    text = (
        f"The cohort, {cohort.name}, had {format_count(cohort.subject_count, 'eligible participant')}{rows}. The "
        f"outcome was {describe_outcome(cohort.outcome)}, recorded in {cohort.count_subjects(cohort.y == 1):,} "
        f"({'weighted ' if cohort.is_censored.any() else ''}event rate {format_percent(cohort.event_rate)})."
    )
    if cohort.target.has_marked_deaths:
        text += " Death before the event was a competing event, and counted as no event."
    if censoring := describe_censoring(report):
        text += f" {censoring}"
    return f"{text} {describe_outcome_caveat(cohort.outcome)}".strip()


def list_candidates(report: RunReport) -> list[Column]:
    """Return the predictors of the cohort of `report` that its study did not exclude."""
    return [
        column for column in report.cohort.predictors if not matches_column(report.run.study.excluded_columns, column)
    ]


def _describe_predictors(report: RunReport) -> str:
    cohort, drop, candidates = report.cohort, report.run.study.excluded_columns, list_candidates(report)
    text = f"There {'was' if len(candidates) == 1 else 'were'} {format_count(len(candidates), 'candidate predictor')}: "
    text += f"{format_column_labels(candidates)}."
    if dropped := [column for column in cohort.predictors if matches_column(drop, column)]:
        text += f" The study excluded {format_column_labels(dropped)} in advance."
    return text


def _describe_preprocessing(report: RunReport) -> str:
    screening, predictors = report.run.study.screening, report.cohort.predictors

    def select_columns(names: tuple[str, ...], categories: bool) -> list[Column]:
        return [column for column in predictors if matches_column(names, column) and bool(column.levels) == categories]

    sentences = ["Every step was fitted to training rows only, in the outer and the inner splits."]
    if screening.most_missing < 1:
        sentences.append(f"Columns with over {format_percent(screening.most_missing)} missing were dropped.")
    if screening.drop_duplicates:
        sentences.append("Duplicate training rows were dropped.")
    if outliers := select_columns(screening.outliers, False):
        sentences.append(
            f"Training rows were dropped where {format_column_labels(outliers)} lay more than "
            f"{screening.outlier_fence:g} interquartile ranges beyond a quartile."
        )
    if rare := select_columns(screening.rare_levels, True):
        sentences.append(f"Training rows with a rare level of {format_column_labels(rare)} were dropped.")
    if (selectors := get_used_methods(report, "selector")) != ["none"]:
        compared = ", and compared with keeping all" if "none" in selectors else ""
        sentences.append(f"Variables were selected by {format_method_labels(report, 'selector')}{compared}.")
        if forced := [column for column in report.cohort.predictors if matches_column(report.run.study.force, column)]:
            sentences.append(f"Every selector kept {format_column_labels(forced)}, as prespecified.")
    sentences.append(describe_missing_values(report))
    if logged := select_columns(screening.log, False):
        sentences.append(f"Logarithms were taken of {format_column_labels(logged)}.")
    scaled = {"standard": "were standardised", "min_max": "were scaled to 0–1", "none": "kept their units"}
    sentences += [
        f"Continuous predictors {scaled[screening.scaler]} and categorical ones were coded as indicators.",
        describe_imbalance(report),
    ]
    return " ".join(sentences)


def _describe_models(report: RunReport) -> str:
    study, inner = report.run.study, f"{report.run.study.validation.inner_folds}-fold inner split"
    classifiers = get_used_methods(report, "classifier")
    text = (
        f"The {'model was' if len(classifiers) == 1 else 'models were'} "
        f"{format_method_labels(report, 'classifier', 'and')}"
    )
    text += f", giving {len(report.ranked)} pipelines." if len(report.ranked) > len(classifiers) else "."
    tuned = {
        result.pipeline.classifier
        for result, _ in report.ranked
        if result.pipeline and any(split.best_params for split in result.splits)
    }
    if tuned:
        which = format_list(
            lowercase_label(get_method("classifiers", key).label) for key in classifiers if key in tuned
        )
        tuner = lowercase_label(get_method("tuners", study.tuner).label)
        text += f" The hyperparameters of {which} were tuned by {tuner} for log loss on a {inner} of each training set."
    else:
        text += " No hyperparameter was tuned."
    if study.calibrate:
        text += (
            " Each pipeline's output was calibrated by logistic regression on its log-odds, fitted to the held-out, "
            f"never resampled rows of a {inner} of each training set."
        )
    else:
        text += " Outputs were not calibrated."
    if time_to_event := describe_time_to_event_models(report):
        text += f" {time_to_event}"
    if report.failed:
        text += f" {format_count(len(report.failed), 'further pipeline')} failed."
    if unfinished := len(study.pipelines) - len(report.results):
        text += f" {format_count(unfinished, 'planned pipeline')} had not finished when this was written."
    return text


def _describe_validation(report: RunReport) -> str:
    text = f"{describe_splits(report)} All pipelines were evaluated on the same held-out rows."
    if report.comparators:
        names = (BASELINE_COMPARATORS.get(result.id, result.label) for result, _ in report.comparators)
        text += f" So were the comparators: {format_list(names)}."
    if added_value := find_added_value(report):
        text += f" Each pipeline was also validated without {added_value.label}. {describe_test(added_value.test)}"
    if any(result.leaky for result in report.results):
        text += " As an audit, pipelines were also preprocessed before the split; those estimates are labelled leaky."
    return text


def _describe_statistics(report: RunReport) -> str:
    origin = "the event rate" if report.threshold == report.cohort.event_rate else "chosen by the author"
    text = (
        "Held-out predictions were pooled. Discrimination was measured by the AUC; calibration by its slope, its "
        "intercept and a restricted cubic spline; and clinical utility by net benefit. Classification used a "
        f"threshold of {format_threshold(report.threshold)}, {origin}. The 95% CIs treat the participant as the "
        "sampling unit, by the infinitesimal jackknife or, for the bands of ROC and decision curves, a bootstrap."
    )
    if report.comparison.comparator_tests or len(report.ranked) > 1:
        text += f" AUCs were compared by {PAIRED_TEST_NAME}; a difference under {TIE_MARGIN} was a tie."
    if len(report.ranked) > 1:
        text += (
            " The best AUC and its tests were corrected for the optimism of selection by Tsamardinos's bootstrap, and "
            "p values among pipelines were adjusted by Holm's method."
        )
    return text
