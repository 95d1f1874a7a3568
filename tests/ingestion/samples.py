"""A small cohort as a file would hold it."""

import io

import numpy as np
import pandas as pd
import pytest

from stroke_core.cohort.mapping import Mapping
from stroke_core.cohort.questions import Question
from stroke_core.ingestion.loading import load_cohort
from stroke_core.io.reader import Upload


def simulate_frame(row_count=200, seed=0):
    random = np.random.default_rng(seed)
    age = random.integers(40, 90, row_count)
    return pd.DataFrame(
        {
            "patient_id": random.permutation(90_000)[:row_count] + 10_000,
            "age": age,
            "sex": random.choice(["Female", "Male"], row_count),
            "bmi": np.where(
                np.arange(row_count) % 10 == 3, np.nan, random.normal(27, 4, row_count).clip(16, 50).round(1)
            ),
            "income": random.normal(30_000, 8_000, row_count).round(2),
            "smoker": random.choice(["Yes", "No"], row_count),
            "town": random.choice(["Zürich", "São Paulo", "Lyon, Rhône"], row_count),
            "stroke": (random.random(row_count) < (age - 30) / 150).astype(int),
        }
    )


def load_content(content, events=None, **mapping):
    if isinstance(content, str | bytes):
        content = Upload("cohort.csv", content.encode() if isinstance(content, str) else content)
    return load_cohort(content, Mapping(**mapping), events)


def write_to_bytes(write):
    """The bytes that `write` puts in a file."""
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def get_column(cohort, name):
    return next(column for column in cohort.columns if column.name == name)


def get_messages(cohort, code):
    return " ".join(finding.message for finding in cohort.findings if finding.code == code)


def simulate_follow_up(row_count=300, seed=0):
    """One row for each participant. `days` ends with the stroke, and `last_days` with death or the last contact."""
    random = np.random.default_rng(seed)
    age = random.integers(40, 90, row_count)
    stroke_days, death_days = (np.ceil(random.exponential(mean, row_count)) for mean in (400_000 / age, 9000))
    last_days = np.minimum(death_days, random.integers(400, 4000, row_count))
    return pd.DataFrame(
        {
            "id": np.arange(row_count) + 1,
            "age": age,
            "sex": random.choice(["Female", "Male"], row_count),
            "sbp": random.normal(135, 18, row_count).round(1),
            "stroke": (stroke_days <= last_days).astype(int),
            "days": np.minimum(stroke_days, last_days).astype(int),
            "death": (death_days == last_days).astype(int),
            "last_days": last_days.astype(int),
        }
    )


def get_question(content, events=None, **mapping):
    with pytest.raises(Question) as raised:
        load_content(content, events, **mapping)
    return raised.value
