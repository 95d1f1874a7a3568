"""The data files that accompany a report."""

import pandas as pd

from stroke_core.evaluation.metric_specs import THRESHOLD_METRICS
from stroke_core.reports.run_report import RunReport
from stroke_core.reports.tables import estimate_pooled_metrics


def build_predictions_table(report: RunReport) -> pd.DataFrame:
    """Return one row for each held-out entry of `report`, with a column for every pipeline and comparator."""
    focus = report.predictions
    entries = pd.MultiIndex.from_arrays([focus.row, focus.split])
    columns = {
        "row": focus.row,
        "person": focus.group,
        "repeat": focus.repeat,
        "split": focus.split,
        "stroke": focus.y.astype(int),
        "weight": focus.weight,
    }
    for result, predictions in report.ranked:
        columns[result.id] = predictions.risk
    for result, predictions in report.comparators:
        covered = pd.Series(predictions.risk, pd.MultiIndex.from_arrays([predictions.row, predictions.split]))
        columns[f"yardstick.{result.id}"] = covered.reindex(entries).to_numpy()
    return pd.DataFrame(columns)


def build_all_metrics_table(report: RunReport) -> pd.DataFrame:
    """Return one row for each metric of each pipeline of `report`, in full precision."""
    return pd.DataFrame(
        {"pipeline": result.id, "measure": "mean_score" if key == "mean_risk" and report.noun == "score" else key}
        | estimate._asdict()
        | {"threshold": report.threshold if key in THRESHOLD_METRICS else None}
        for (result, _), estimates in zip(report.ranked, estimate_pooled_metrics(report), strict=True)
        for key, estimate in estimates.items()
    )
