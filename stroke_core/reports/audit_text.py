"""The leakage audit's sentences."""

import pandas as pd

EXPLANATION = (
    "The honest arm splits first, so imputation, selection and resampling are fitted to training rows only. The leaky "
    "arm fits them to all rows and splits afterwards. Oversampling then puts near-duplicates of one participant on "
    "both sides of the split, so the model is tested partly on its training data and on synthetic samples. Leaky "
    "estimates are uncalibrated, with a threshold of 50%. They never enter the leaderboard or become a model."
)
_MIN_NOTABLE_GAIN = 0.01
_MAX_CHART_ROWS = 15


def describe_audit(audit: pd.DataFrame) -> str:
    """Return one sentence on the pipeline in `audit`, from `build_audit_table`, that leakage inflates most."""
    gains = audit["leaky_auc"] - audit["auc"]
    row = audit.loc[gains.idxmax()]
    if gains.max() >= _MIN_NOTABLE_GAIN:
        return (
            f"Preprocessing before the split would inflate {row['label']} from an honest AUC of {row['auc']:.3f} "
            f"to a leaky {row['leaky_auc']:.3f}, without making it any better for a new patient."
        )
    reason = (
        " Nothing is resampled here, and oversampling is what leaks most."
        if set(audit["resampler"]) == {"none"}
        else ""
    )
    return f"Preprocessing before the split would add less than {_MIN_NOTABLE_GAIN} to any pipeline's AUC.{reason}"


def select_most_inflated(audit: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `audit` to plot, the most inflated first; of many, one for each classifier."""
    ordered = audit.loc[(audit["auc"] - audit["leaky_auc"]).sort_values(kind="stable").index]
    return ordered.drop_duplicates("classifier") if len(audit) > _MAX_CHART_ROWS else ordered


def describe_audit_chart(audit: pd.DataFrame) -> str:
    """Return the caption of the chart of `audit`."""
    shown = " Each classifier's largest difference is shown." if len(audit) > _MAX_CHART_ROWS else ""
    return f"Only the honest AUC estimates performance in new participants.{shown}"
