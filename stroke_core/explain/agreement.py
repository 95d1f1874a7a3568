"""Agreement and disagreement between the methods' rankings of the variables."""

from collections.abc import Mapping

import pandas as pd

from stroke_core.formatting import format_list

_TOP_RANK = 3
_LOW_RANK = 6


def rank_variables(importances: Mapping[str, float]) -> list[str]:
    """Return the names with a positive entry in `importances`, in descending order."""
    return [name for name in sorted(importances, key=lambda name: -importances[name]) if importances[name] > 1e-9]


def build_rank_table(importances: Mapping[str, Mapping[str, float]]) -> pd.DataFrame:
    """Return the ranks of `importances` as variables by methods. NaN marks a variable that a method omits."""
    ranks = pd.DataFrame(
        {method: {name: rank for rank, name in enumerate(rank_variables(of), 1)} for method, of in importances.items()},
        dtype=float,
    )
    return ranks.loc[(1 / ranks).sum(axis=1).sort_values(ascending=False, kind="stable").index]


def describe_agreement(ranks: pd.DataFrame) -> str:
    """Return a sentence on how many methods in `ranks` agree on the first variable."""
    if ranks.empty:
        return "No method finds a variable that matters."
    top_variable = ranks.index[0]
    first_rank_count, top_rank_count = (
        int((ranks.loc[top_variable] == 1).sum()),
        int((ranks.loc[top_variable] <= _TOP_RANK).sum()),
    )
    if first_rank_count == ranks.shape[1]:
        return f"{_format_method_count(first_rank_count, ranks)} put {top_variable} first."
    if top_rank_count > first_rank_count:
        return (
            f"{_format_method_count(top_rank_count, ranks)} put {top_variable} among the top three, "
            f"and {first_rank_count} put it first."
        )
    return f"{_format_method_count(first_rank_count, ranks)} put {top_variable} first."


def describe_disagreements(ranks: pd.DataFrame) -> dict[str, str]:
    """Return a sentence for each variable in `ranks` that one method ranks high and another low.

    A rule or formula has few variables, so an omission counts only against another method's first rank.
    """
    sentences = {}
    for name, row in ranks.iterrows():
        best = f"{name} is number {row.min():.0f} for {format_list(row.index[row == row.min()])}"
        if row.min() <= _TOP_RANK and row.max() >= max(_LOW_RANK, row.min() + 4):
            sentences[name] = f"{best}, but number {row.max():.0f} for {row.idxmax()}."
        elif row.min() == 1 and row.isna().any():
            sentences[name] = f"{best}, but is left out by {format_list(row.index[row.isna()])}."
    return sentences


def _format_method_count(count: int, ranks: pd.DataFrame) -> str:
    return f"All {count} methods" if count == ranks.shape[1] > 1 else f"{count} of {ranks.shape[1]} methods"
