"""Whether a cohort is large enough, by Riley's criteria for developing a prediction model."""

import math
from collections.abc import Sequence

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.schema import Column
from stroke_core.errors import Finding, InputError

MIN_EVENT_COUNT = 10
ASSUMED_R_SQUARED_FRACTION = 0.15  # of the largest possible Cox–Snell R²: Riley's default without prior information


def compute_max_r_squared(rate: float) -> float:
    return 1 - math.exp(2 * (rate * math.log(rate) + (1 - rate) * math.log(1 - rate)))


def compute_riley_criteria(parameter_count: int, rate: float, r_squared: float) -> tuple[int, int, int]:
    """Return the sample sizes for a shrinkage of 0.9, for small optimism, and for a precise overall risk.

    `rate` is the event rate, and `r_squared` the expected Cox–Snell R².
    """

    def compute_sample_size(shrinkage: float) -> int:
        return math.ceil(parameter_count / ((shrinkage - 1) * math.log(1 - r_squared / shrinkage)))

    optimism_shrinkage = r_squared / (r_squared + 0.05 * compute_max_r_squared(rate))
    return (
        compute_sample_size(0.9),
        compute_sample_size(optimism_shrinkage),
        math.ceil((1.96 / 0.05) ** 2 * rate * (1 - rate)),
    )


def compute_riley_sample_size(parameter_count: int, rate: float) -> int:
    """Return the largest of `compute_riley_criteria`, assuming an R² of `ASSUMED_R_SQUARED_FRACTION` of its maximum."""
    return max(compute_riley_criteria(parameter_count, rate, ASSUMED_R_SQUARED_FRACTION * compute_max_r_squared(rate)))


def count_parameters(columns: Sequence[Column]) -> int:
    """Return the number of coefficients that `columns` have in a regression model."""
    return sum(max(len(column.levels) - 1, 1) for column in columns)


def check_event_count(cohort: Cohort) -> None:
    """Raise InputError if `cohort` has too few participants of either outcome to train on."""
    if message := _describe_event_shortage(cohort):
        raise InputError(message)


def report_sample_size(cohort: Cohort) -> list[Finding]:
    """Return a finding if `cohort` is too small to train on, or smaller than Riley's criteria require."""
    if message := _describe_event_shortage(cohort):
        return [Finding("too_few_strokes", message)]
    parameter_count, subject_count = count_parameters(cohort.predictors), cohort.count_subjects(~cohort.is_censored)
    required_count = compute_riley_sample_size(parameter_count, cohort.event_rate)
    if subject_count >= required_count:
        return []
    message = (
        f"The sample is small for {parameter_count:,} parameters: Riley's criteria ask for about {required_count:,} "
        f"participants, and {subject_count:,} have a known outcome. Expect unstable models. Use fewer columns, and "
        "prefer logistic regression."
    )
    return [Finding("small_sample", message)]


def _describe_event_shortage(cohort: Cohort) -> str:
    for value, preposition in ((1, "with"), (0, "without")):
        subject_count = cohort.count_subjects((cohort.y == value) & ~cohort.is_censored)
        if subject_count < MIN_EVENT_COUNT:
            horizon_advice = ", choose a longer horizon" if value and cohort.outcome.horizon_years else ""
            return (
                f"Too few participants {preposition} the outcome: the cohort has {subject_count}, and training needs "
                f"at least {MIN_EVENT_COUNT}. Add more participants{horizon_advice}, or check that "
                f"'{cohort.outcome.column}' and its positive value are right."
            )
    return ""
