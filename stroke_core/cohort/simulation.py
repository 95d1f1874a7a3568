"""A small synthetic cohort whose true structure is known."""

import numpy as np
from scipy.special import expit

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.concepts import create_concept_column
from stroke_core.cohort.schema import Column, Outcome, decode
from stroke_core.cohort.target import Target


def simulate_cohort(row_count: int = 400, seed: int = 0) -> Cohort:
    """Return `row_count` rows. Age, systolic pressure and smoking raise the risk; the other predictors don't."""
    random = np.random.default_rng(seed)
    age = random.uniform(40, 90, row_count).round()
    pressure = random.normal(135, 18, row_count).clip(85, 220).round()
    smoker = random.random(row_count) < 0.25
    bmi = np.where(random.random(row_count) < 0.1, np.nan, random.normal(27, 4, row_count).clip(16, 50).round(1))
    sex, region, noise = (
        random.integers(2, size=row_count),
        random.integers(3, size=row_count),
        random.normal(size=row_count),
    )
    risk = expit(-2.2 + 0.07 * (age - 65) + 0.035 * (pressure - 135) + 1.0 * smoker)
    predictors = (
        *(create_concept_column(key) for key in ("age", "sex", "systolic_bp", "smoker", "bmi")),
        Column(name="region", kind="category", label="Region", levels=("East", "North", "South")),
        Column(name="noise", label="Noise"),
    )
    return Cohort(
        name="Simulated cohort",
        frame=decode(np.column_stack([age, sex, pressure, smoker, bmi, region, noise.round(3)]), predictors),
        columns=(
            *predictors,
            Column(name="stroke", role="outcome", kind="binary", label="Stroke", levels=("No", "Yes")),
        ),
        outcome=Outcome(column="stroke", meaning="future", horizon_years=10),
        target=Target((random.random(row_count) < risk).astype(np.int64)),
        groups=np.arange(row_count),
        subject_ids=np.arange(row_count),
        flow=(("Simulated participants", row_count),),
    )
