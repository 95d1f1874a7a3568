"""Making a study self-contained, so that later changes to the registry's defaults do not change a stored run."""

import numpy as np

from stroke_core.cohort.cohort import Cohort
from stroke_core.errors import InputError
from stroke_core.methods.registry import get_method
from stroke_core.training.screening import check_named_columns, matches_column
from stroke_core.training.study import PIPELINE_FAMILIES, Study
from stroke_core.training.tuning_space import get_tuning_space


def adapt_study(study: Study, cohort: Cohort) -> Study:
    """Return `study` with its optional use of follow-up times settled for `cohort`. The function is idempotent."""
    # A cohort whose stored follow-up ends at the horizon has no later events to learn from.
    uses_times = cohort.has_follow_up and cohort.target.truncated_at is None and study.resamplers == ("none",)
    if not study.validation.is_random and study.validation.repeats > 1:  # the splits would repeat identically
        study = study.changed(validation={"repeats": 1})
    if study.follow_up_classifiers:
        added = study.follow_up_classifiers if uses_times else ()
        study = study.changed(classifiers=list(dict.fromkeys(study.classifiers + added)))
    for key in study.classifiers:
        if not uses_times and get_method("classifiers", key).follow_up_members and study.uses_follow_up(key):
            study = study.override_settings("classifiers", key, {"use_follow_up": False})
    return study


def apply_column_roles(study: Study) -> Study:
    """Return `study` with its `added` predictors forced and its `scores` dropped, as the pipelines see them."""
    if not (study.added or study.scores):
        return study
    return study.changed(
        force=study.force + study.added, screening={"drop": study.excluded_columns}, added=(), scores=()
    )


def remove_added_predictors(study: Study, cohort: Cohort) -> Study:
    """Return the study that is compared with `study` to estimate the value of its `added` predictors in `cohort`."""
    added = [column for column in cohort.predictors if matches_column(study.added, column)]
    force = [name for name in study.force if not any(matches_column([name], column) for column in added)]
    return study.changed(force=force, screening={"drop": study.screening.drop + study.added}, added=())


def check_column_roles(study: Study, cohort: Cohort) -> None:
    """Raise `InputError` unless the columns that `study` forces, adds or treats as scores suit `cohort`."""
    check_named_columns(cohort.predictors, study.scores, (), "scores")
    check_named_columns(cohort.predictors, study.force, study.excluded_columns, "force")
    check_named_columns(cohort.predictors, study.added, study.excluded_columns, "added")
    for column, values in zip(cohort.predictors, cohort.X.T, strict=True):
        if matches_column(study.scores, column) and column.levels:
            raise InputError(f"A score must be numeric, but '{column.name}' is categorical.", parameter="scores")
        if matches_column(study.added, column) and not np.fmin.reduce(values) < np.fmax.reduce(values):
            raise InputError(f"'{column.name}' is constant, so it can add nothing.", parameter="added")
    unused = study.excluded_columns + study.added
    if (study.added or study.scores) and all(matches_column(unused, column) for column in cohort.predictors):
        raise InputError("No other predictor is left to compare with.", parameter="added" if study.added else "scores")


def check_follow_up_methods(study: Study, cohort: Cohort) -> None:
    """Raise `InputError` if the time-to-event options of the adapted `study` do not suit `cohort` or each other."""
    labels = [get_method("classifiers", key).label for key in study.classifiers if study.uses_follow_up(key)]
    if (labels or study.times) and not cohort.has_follow_up:
        subject = labels[0] if labels else "Evaluation over time"
        if cohort.target.duration is not None:
            raise InputError(f"{subject} needs a horizon, at which the pipelines are compared.", parameter="horizon")
        raise InputError(
            f"{subject} needs each participant's follow-up time and a horizon, and this cohort has no follow-up times.",
            parameter=("follow_up.time", "horizon"),
        )
    if labels and (resamplers := [key for key in study.resamplers if key != "none"]):
        raise InputError(
            f"{labels[0]} cannot be combined with {get_method('resamplers', resamplers[0]).label}: resampling by "
            "outcome distorts who is at risk at each time, and a synthetic row has no follow-up. Run the "
            "time-to-event models in a study without resampling.",
            parameter="resamplers",
        )
    if study.times and not labels:
        raise InputError(
            "Evaluation over time needs a time-to-event model, such as 'cox': classifiers predict at one horizon.",
            parameter=("classifiers", "times"),
        )


def resolve_study(study: Study, cohort: Cohort) -> Study:
    """Return `study` as it runs on `cohort`, with every hyperparameter and tuning grid of its methods written out."""
    study = adapt_study(study, cohort)
    keys = {family: study.expand_members(family) for family in PIPELINE_FAMILIES}
    settings = {family: dict(methods) for family, methods in study.settings.items()}
    for family, method_keys in (keys | {"tuners": [study.tuner]}).items():
        for key in method_keys:
            if values := study.get_settings(family, key):
                settings.setdefault(family, {})[key] = values
    grids = {
        key: {setting.name: setting.grid for setting in space}
        for key in keys["classifiers"]
        if study.tuner == "grid" and (space := get_tuning_space(study, key))
    }
    return study.changed(settings=settings, grids=study.grids | grids)
