"""The tasks that give time-to-event models all follow-up, including rows censored before the horizon."""

from dataclasses import replace

import numpy as np

from stroke_core.cohort.cohort import Cohort
from stroke_core.evaluation.incidence import estimate_weights_by_time
from stroke_core.methods.declaration import Rows
from stroke_core.training.screening import ScreenedFold, find_retained_rows
from stroke_core.training.splits import Split, create_structured_splits
from stroke_core.training.study import Screening, Validation

_CENSORING_GROUP_COUNT = 10


def select_evaluated_rows(cohort: Cohort, validation: Validation) -> np.ndarray:
    """Return the rows whose censoring the held-out predictions of `validation` are subject to.

    Later entrants have shorter follow-up, so weights from the whole cohort would overstate their observed risk.
    """
    if validation.scheme == "temporal" and cohort.has_follow_up:
        return create_structured_splits(cohort, validation)[0].test
    return np.arange(len(cohort.y))


def estimate_evaluation_weights(cohort: Cohort, validation: Validation, times: tuple[float, ...] = ()) -> np.ndarray:
    """Return each row's censoring weight for evaluation: at the horizon, or with one column for each of `times`."""
    evaluated = get_evaluated_cohort(cohort, validation)
    estimates = estimate_weights_by_time(evaluated, times) if times else evaluated.weights
    weights = np.zeros((len(cohort.y), *estimates.shape[1:]))
    weights[select_evaluated_rows(cohort, validation)] = estimates
    return weights


def get_evaluated_cohort(cohort: Cohort, validation: Validation) -> Cohort:
    """Return `cohort` restricted to `select_evaluated_rows`."""
    rows = select_evaluated_rows(cohort, validation)
    return cohort if len(rows) == len(cohort.y) else cohort.take(rows)


def add_censored_test_rows(cohort: Cohort, split: Split, validation: Validation) -> Split:
    """Return `split` with the censored rows that `validation` holds out appended to its test rows."""
    if validation.is_random:
        held_out = np.setdiff1d(np.arange(len(cohort.y)), split.train)
    else:  # some rows may be on neither side
        held_out = next(
            each.test for each in create_structured_splits(cohort, validation) if split.test[0] in each.test
        )
    return replace(split, test=np.concatenate([split.test, held_out[cohort.is_censored[held_out]]]))


def create_follow_up_fold(cohort: Cohort, split: Split, screened: ScreenedFold, screening: Screening) -> ScreenedFold:
    """Return the columns of `screened` for every row of `split`, with the training rows' full follow-up.

    `y` and `weights` still describe the outcome at the horizon, so a row censored earlier has weight 0.
    """
    assert cohort.target.duration is not None
    rows = split.train
    follow_up = np.empty(len(rows), dtype=[("event", "i1"), ("duration", "f8"), ("censoring_group", "i1")])
    follow_up["event"], follow_up["duration"] = cohort.target.event_type[rows], cohort.target.duration[rows]
    follow_up["censoring_group"] = cohort.fit_censoring(rows, None).assign_groups(_CENSORING_GROUP_COUNT)
    is_retained = find_retained_rows(cohort.X[rows], follow_up["duration"], cohort.predictors, screening)
    weights, rows = cohort.estimate_weights(rows)[is_retained], rows[is_retained]
    column_indices = {column.name: index for index, column in enumerate(cohort.predictors)}
    columns = [column_indices[column.name] for column in screened.columns]
    train = Rows(cohort.X[np.ix_(rows, columns)], cohort.y[rows], weights, cohort.groups[rows], follow_up[is_retained])
    return ScreenedFold(screened.columns, train, cohort.X[np.ix_(split.test, columns)], split.test)
