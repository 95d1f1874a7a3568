import numpy as np
import pytest
from scipy.stats import spearmanr

from stroke_core.cohort import descriptive_statistics
from tests.ingestion.samples import load_content, simulate_frame

FRAME = simulate_frame(300)
COHORT = load_content(FRAME)
CASES, CONTROLS = FRAME[FRAME["stroke"] == 1], FRAME[FRAME["stroke"] == 0]


def test_characteristics_by_outcome():
    table = descriptive_statistics.tabulate_characteristics(COHORT).set_index("Characteristic")

    strokes, smokers = table[f"Stroke (n = {len(CASES)})"], (CASES["smoker"] == "Yes").sum()
    assert strokes["Age, years"] == "{:.3g} ({:.3g} to {:.3g})".format(*CASES["age"].quantile([0.5, 0.25, 0.75]))
    assert strokes["Current smoker"] == f"{smokers} ({smokers / len(CASES):.1%})"
    assert table.loc["Body mass index, kg/m²", "Missing"] == "30 (10%)"


def test_true_predictor_has_largest_standardised_difference():
    differences = descriptive_statistics.compute_standardised_differences(COHORT)

    spread = np.sqrt((CASES["age"].var(ddof=0) + CONTROLS["age"].var(ddof=0)) / 2)
    assert differences.index[0] == "age"
    assert differences["age"] == pytest.approx((CASES["age"].mean() - CONTROLS["age"].mean()) / spread)


def test_correlations_use_pairwise_complete_rows():
    table = descriptive_statistics.compute_correlations(COHORT, ["age", "bmi", "sex"])

    assert list(table) == ["Age", "Body mass index", "Sex: Male", "Stroke"]
    assert table.iloc[0, 1] == pytest.approx(spearmanr(FRAME["age"], FRAME["bmi"], nan_policy="omit").statistic)


def test_missingness_table_omits_complete_columns():
    fractions = descriptive_statistics.tabulate_missingness(COHORT, bin_count=3)

    assert fractions.to_dict("index") == {"Body mass index (10%)": {1: 0.1, 101: 0.1, 201: 0.1}}
