"""The Home page's summary of the demo run."""

from stroke_core.api.run import Run
from stroke_core.ui.display import escape_markdown


def describe_demo(demo: Run) -> str:
    """Return a Markdown summary of the finished run `demo`."""
    from stroke_core.evaluation.metric_specs import format_metric
    from stroke_core.evaluation.ranking import build_comparator_table, leaderboard

    cohort, best = demo.load_cohort(), leaderboard(demo).iloc[0]
    age_auc = build_comparator_table(demo).set_index("id").auc["age"]
    auc, low, high, age = (format_metric("auc", value) for value in (best.auc, best.auc_low, best.auc_high, age_auc))
    return (
        f"Among {len(cohort.y):,} adults in the US NHANES survey of 2017–18, {int(cohort.y.sum())} reported a past "
        f"stroke. The best pipeline, {escape_markdown(best.label)}, distinguishes them from the others with an "
        f"**AUC of {auc}** (95% CI {low} to {high}). Age alone reaches {age}."
    )
