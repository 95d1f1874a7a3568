"""Evaluating a mapping's rules, such as the one that marks deaths."""

import numpy as np

from stroke_core.cohort.mapping import OptionalRule
from stroke_core.cohort.questions import Candidate, Question
from stroke_core.formatting import format_quoted
from stroke_core.io.raw_table import RawTable

_MAX_CANDIDATE_COUNT = 12


def evaluate_rule(table: RawTable, rule: OptionalRule) -> np.ndarray:
    """Return which rows of `table` satisfy `rule`. Columns that `table` lacks are ignored."""
    is_match = np.zeros(len(table.row_numbers), dtype=bool)
    for name, values in (rule or {}).items():
        if column_name := table.find_column(name):
            raw = table.get_column(column_name)
            is_match |= raw.match_values(values)[raw.codes]
    return is_match


def check_rule_coding(table: RawTable, rule: OptionalRule, key: str, description: str) -> None:
    """Raise Question if `rule` names a column without values, and that column is not coded as yes and no.

    Args:
        key: The rule's key in `FollowUp`.
        description: What the rule marks, such as "a death".
    """
    for name, values in (rule or {}).items():
        if values or not (column_name := table.find_column(name)):
            continue
        raw = table.get_column(column_name)
        is_yes, is_no = raw.match_values(["yes"]), raw.match_values(["no"])
        is_other = ~(is_yes | is_no | raw.is_missing)
        # Beside a yes and a no, a code such as 9 means unknown, but 2 can be another kind of yes.
        ambiguous_count = raw.counts[is_other & ~(raw.numbers >= 7) & ~(raw.numbers < 0)].sum()
        if is_other.any() and (not is_no.any() or ambiguous_count > 0.02 * len(raw.codes)):
            present = sorted(raw.list_values(~raw.is_missing, _MAX_CANDIDATE_COUNT))
            candidates = [Candidate(raw.get_label(value), {**(rule or {}), name: [value]}) for value in present]
            raise Question(
                f"Column '{column_name}' has the values {format_quoted(present)}. Which of them marks {description}?",
                ["follow_up", key],
                [*candidates, Candidate("None of them", "")],
            )
