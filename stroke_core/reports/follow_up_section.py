"""The observed follow-up of a cohort: person-years, competing deaths and cumulative incidence."""

import numpy as np
import pandas as pd

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.follow_up_limits import choose_round_times
from stroke_core.cohort.schema import Column
from stroke_core.evaluation.intervals import Estimate
from stroke_core.evaluation.subgroups import assign_subgroups
from stroke_core.formatting import MISSING_TEXT, format_count, format_estimate
from stroke_core.plots import theme
from stroke_core.plots.incidence import plot_incidence_curves
from stroke_core.plots.performance import Curve
from stroke_core.reports.blocks import Block, Chart, Paragraph, Table
from stroke_core.survival import CENSORED, COMPETING_EVENT, EVENT
from stroke_core.survival.nonparametric import count_at_risk, estimate_censoring_survival, estimate_cumulative_incidence

_CURVE_POINT_COUNT = 200
_MAX_GROUP_COUNT = len(theme.PALETTE)


def describe_follow_up(cohort: Cohort) -> str:
    """Return the person-years, median follow-up, events and competing deaths of `cohort`, which has durations."""
    target = cohort.target
    assert target.duration is not None
    censoring = estimate_censoring_survival(target.duration, target.event_type == CENSORED)
    times_below_half = censoring.times[censoring.values <= 0.5]
    median = f"{times_below_half[0]:.3g}" if len(times_below_half) else f"over {target.duration.max():.3g}"
    person_years, event_count = target.duration.sum(), int(np.sum(target.event_type == EVENT))
    deaths = (
        f" and {format_count(int(np.sum(target.event_type == COMPETING_EVENT)), 'competing death')}."
        if target.has_marked_deaths
        else ". Deaths are not marked, so they count as censoring, which overstates the incidence."
    )
    truncation = f" Follow-up was stored up to {target.truncated_at:g} years only." if target.truncated_at else ""
    return (
        f"Over {person_years:,.0f} person-years (median follow-up {median} years, by reverse Kaplan–Meier) there were "
        f"{format_count(event_count, 'event')} ({1000 * event_count / person_years:.3g} per 1,000 person-years)"
        f"{deaths}{truncation}"
    )


def build_follow_up_section(cohort: Cohort, column: Column | None = None) -> list[Block]:
    """Return the cumulative incidence and numbers at risk of `cohort`, overall or by the subgroups of `column`."""
    event_type, duration = cohort.target.event_type, cohort.target.duration
    assert duration is not None
    groups, caption = {"All participants": np.ones(len(duration), dtype=bool)}, "Aalen–Johansen estimate with 95% CI."
    caption += " The dotted line is the horizon." if cohort.has_follow_up else ""
    if column:
        members = pd.Series(assign_subgroups(cohort.frame[column.name], column))
        sizes = members.value_counts(sort=False).loc[lambda counts: counts > 0]
        shown = sizes.index[sizes.rank(method="first", ascending=False) <= _MAX_GROUP_COUNT]
        groups = {str(name): (members == name).to_numpy() for name in shown}
        caption += (
            f" Only the {len(shown)} largest of {len(sizes)} groups are shown." if len(shown) < len(sizes) else ""
        )
    causes = [(name, rows, EVENT) for name, rows in groups.items()]
    if column is None and cohort.target.has_marked_deaths:
        rows = groups["All participants"]
        causes = [(cohort.outcome.label, rows, EVENT), ("Competing death", rows, COMPETING_EVENT)]
    curves = []
    for index, (name, rows, cause) in enumerate(causes):
        grid = np.linspace(0, duration[rows].max(), _CURVE_POINT_COUNT)
        estimate, low, high = estimate_cumulative_incidence(event_type[rows], duration[rows], grid, cause)
        table = pd.DataFrame({"x": grid, "y": estimate, "low": low, "high": high})
        curves.append(Curve(name, table, theme.get_series_colour(index) if cause == EVENT else theme.GREY))
    title = "Cumulative incidence" + (f" by {column.label}" if column else "")
    figure = plot_incidence_curves(curves, "Cumulative incidence", cohort.outcome.horizon_years)
    times = choose_round_times(float(duration.max()))
    records = [_summarize_group(name, event_type[rows], duration[rows], times) for name, rows in groups.items()]
    return [
        Paragraph(describe_follow_up(cohort), is_headline=True),
        Chart(title, figure, caption),
        Table("Numbers at risk", pd.DataFrame(at_risk for at_risk, _ in records)),
        Table("Incidence by time (95% CI)", pd.DataFrame(incidence for _, incidence in records)),
    ]


def _summarize_group(
    name: str, event_type: np.ndarray, duration: np.ndarray, times: list[float]
) -> tuple[dict[str, str], dict[str, str]]:
    """Return the group's row in the table of numbers at risk, and in the table of incidence."""
    labels = [f"Year {years:g}" for years in times]
    counts = count_at_risk(duration, times)
    at_risk = {"Group": name, "At entry": f"{len(duration):,}"}
    at_risk |= {label: f"{count:,}" for label, count in zip(labels, counts, strict=True)}
    incidence = {
        "Group": name,
        "Person-years": f"{duration.sum():,.0f}",
        "Events": f"{np.count_nonzero(event_type == EVENT):,}",
    }
    for label, count, *estimate in zip(
        labels, counts, *estimate_cumulative_incidence(event_type, duration, times), strict=True
    ):
        incidence[label] = format_estimate(Estimate(*estimate), ".1%") if count else MISSING_TEXT
    return at_risk, incidence
