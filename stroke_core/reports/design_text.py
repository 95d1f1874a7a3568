"""A study's validation design, in words."""

from stroke_core.cohort.entry_split import split_by_entry
from stroke_core.evaluation.sites import MIN_SITE_CLASS_COUNT, assign_site_folds
from stroke_core.formatting import format_count
from stroke_core.reports.run_report import RunReport
from stroke_core.training.study import Validation


def describe_validation(validation: Validation) -> str:
    """Return the scheme of `validation`, such as "5-fold cross-validation, repeated 3 times"."""
    return validation.label + (f", repeated {validation.repeats} times" if validation.repeats > 1 else "")


def describe_splits(report: RunReport) -> str:
    """Return how the run of `report` divided its cohort, for a methods section."""
    study, cohort = report.run.study, report.cohort
    if study.validation.scheme == "by_site":
        folds = assign_site_folds(cohort)
        merged = (
            f" That count is after merging {format_count(folds.merged_count, 'site')} with fewer than "
            f"{MIN_SITE_CLASS_COUNT} participants with (or without) the event."
        )
        return (
            f"Performance was estimated by internal–external cross-validation: each of {len(folds.names)} sites "
            f"(“{cohort.mapping.site or 'site'}”) was held out in turn from every step of training, and site was not "
            f"a predictor.{merged if folds.merged_count else ''} The sites' logit AUCs, calibration slopes and log "
            "O/E ratios were pooled by random-effects meta-analysis (Paule–Mandel), with 95% prediction intervals."
        )
    if study.validation.scheme == "temporal":
        split = split_by_entry(cohort, study.validation.test_share)
        return (
            f"Performance was estimated by temporal validation: models were trained on the "
            f"{cohort.count_subjects(split.is_earlier):,} participants who entered before {split.cutoff}, and "
            f"evaluated on the {cohort.count_subjects(split.is_later):,} who entered later."
        )
    return (
        f"Performance was estimated by stratified {describe_validation(study.validation)} (seed {study.seed}), with "
        "each participant's rows, and any duplicates, on one side of every split."
    )
