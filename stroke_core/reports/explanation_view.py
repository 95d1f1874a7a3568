"""The presentation of an explanation, shared by the pages, the tour and the command line."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd
import plotly.graph_objects as go

from stroke_core.explain.agreement import build_rank_table, describe_agreement, describe_disagreements
from stroke_core.explain.overview import Overview
from stroke_core.explain.registry import EXPLAINER_LABELS
from stroke_core.plots.explanations import plot_agreement


@dataclass(frozen=True, eq=False)
class ExplanationView:
    """An explanation prepared for display. Its text is unescaped and may contain user input."""

    answer: str
    chart: Callable[[], go.Figure]
    caption: str  # how to read the chart
    table: pd.DataFrame
    cautions: tuple[str, ...] = ()
    footnote: str = ""  # a short form of `answer`, for a card


def build_agreement_view(importances: Mapping[str, Mapping[str, float]], overview: Overview) -> ExplanationView:
    """Return the comparison of the rankings in `importances`, which is keyed by method and then by column name."""
    ranks = build_rank_table(
        {EXPLAINER_LABELS[method]: relabel_columns(of, overview) for method, of in importances.items()}
    )
    disputed = describe_disagreements(ranks)
    return ExplanationView(
        answer=describe_agreement(ranks) + ("" if disputed or ranks.empty else " None of them disagrees sharply."),
        chart=lambda: plot_agreement(ranks, list(disputed)),
        caption="1 is the variable that a method finds strongest. A rule or a formula has room for only a few, so "
        "Anchors and QLattice leave gaps. Amber marks a disagreement, which is common between related variables.",
        table=ranks.astype("Int64").rename_axis("Variable").reset_index(),
        cautions=tuple(disputed.values()),
    )


def describe_risk_meaning(overview: Overview) -> str:
    """Return what the risk of the model in `overview` is the probability of."""
    outcome, noun = overview.outcome, overview.event_noun
    if outcome.meaning == "future":
        period = f"within {outcome.horizon_years:g} years" if outcome.horizon_years else "during follow-up"
        condition = ", if nobody died first (deaths are not marked)" if outcome.is_net_risk else ""
        return f"Risk here is the probability of a {noun} {period}{condition}."
    if outcome.meaning == "past":
        return f"Risk here is how often similar participants in this cohort have already had a {noun}."
    return f"Risk here is how often similar participants in this sample have a recorded {noun}."


def relabel_columns(by_name: Mapping[str, float], overview: Overview, scale: float = 1) -> dict[str, float]:
    """Return `by_name` keyed by the column labels in `overview`, and multiplied by `scale`."""
    return {overview.labels[name]: scale * value for name, value in by_name.items()}


def build_magnitude_table(values: Mapping[str, float], label_heading: str, value_heading: str) -> pd.DataFrame:
    """Return `values` as a table of two columns, by descending absolute value."""
    rows = sorted(values.items(), key=lambda pair: -abs(pair[1]))
    return pd.DataFrame(rows, columns=[label_heading, value_heading])


def format_truncated_percent(value: float) -> str:
    """Format `value` as a percentage, never rounded down to 0% or up to the 95% that an anchor must reach."""
    return "under 0.1%" if 0 < value < 0.001 else f"{int(1000 * value + 1e-9) / 10:g}%"
