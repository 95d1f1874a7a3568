"""The subgroups and thresholds that a reader requests for a report."""

from collections.abc import Sequence

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError
from stroke_core.evaluation.ranking import check_threshold
from stroke_core.training.screening import check_named_columns, matches_column

MAX_THRESHOLD_COUNT = 20


def select_subgroups(cohort: Cohort, names: Sequence[str] | None) -> list[Column]:
    """Return the predictors of `cohort` with the names or concepts in `names`; for None, any for sex and age."""
    if names is None:
        return [column for concept in ("sex", "age") if (column := cohort.find_predictor(concept))]
    names = [names] if isinstance(names, str) else names
    check_named_columns(cohort.predictors, names, (), "subgroups")
    columns = {column.name: column for name in names for column in cohort.predictors if matches_column([name], column)}
    return list(columns.values())


def parse_thresholds(values: Sequence[float | str]) -> list[float]:
    """Return `values`, which are fractions or texts such as "0.05" and "5%", as fractions."""
    if isinstance(values, str) or not isinstance(values, Sequence) or len(values) > MAX_THRESHOLD_COUNT:
        raise InputError(
            f"thresholds must be a list of up to {MAX_THRESHOLD_COUNT} values; got {values!r}.", parameter="thresholds"
        )
    return [check_threshold(_parse_fraction(str(value).strip()), "thresholds") for value in values]


def _parse_fraction(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise InputError(
            f"A threshold must be a number such as 0.05 or 5%; got {text!r}.", parameter="thresholds"
        ) from None
