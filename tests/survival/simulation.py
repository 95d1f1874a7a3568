"""Competing-risk data with known cause-specific hazards."""

from dataclasses import dataclass

import numpy as np

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.schema import Column, Outcome, decode
from stroke_core.cohort.target import Target


@dataclass(frozen=True)
class Sample:
    X: np.ndarray  # standardised age, a binary exposure and the site
    event_type: np.ndarray
    duration: np.ndarray
    event_rate: np.ndarray
    death_rate: np.ndarray

    @property
    def y(self):
        return {"event": self.event_type, "duration": self.duration}

    def create_cohort(self, horizon):
        """Return the sample as a cohort in which the site is also a predictor."""
        columns = (
            Column(name="z", label="Standardised age"),
            *(Column(name=name, label=name, kind="binary", levels=("No", "Yes")) for name in ("exposure", "is_late")),
        )
        rows = np.arange(len(self.X))
        return Cohort(
            name="Simulated follow-up",
            frame=decode(self.X, columns),
            columns=columns,
            outcome=Outcome(column="stroke", meaning="future", horizon_years=horizon),
            target=Target(self.event_type, self.duration, has_marked_deaths=True),
            groups=rows,
            subject_ids=rows,
            site=self.X[:, 2].astype(int),
            site_names=("early", "late"),
        )

    def compute_true_risk(self, years):
        total_rate = self.event_rate + self.death_rate
        return self.event_rate / total_rate * -np.expm1(-total_rate * years)


def simulate_sample(row_count, censoring="independent", seed=0):
    generator = np.random.default_rng(seed)
    age, exposure, site = generator.normal(size=row_count), *generator.integers(2, size=(2, row_count))
    event_rate, death_rate = 0.03 * np.exp(0.5 * age + 0.6 * exposure), 0.03 * np.exp(0.7 * age - 0.3 * exposure)
    event_time, death_time = generator.exponential(1 / event_rate), generator.exponential(1 / death_rate)
    censoring_time = {
        "independent": generator.exponential(6, row_count),
        "age": generator.exponential(8 * np.exp(-0.6 * age)),
        "site": np.where(site, generator.uniform(0, 6.5, row_count), generator.uniform(4, 12, row_count)),
    }[censoring]
    times = np.column_stack([np.minimum(censoring_time, 12), event_time, death_time])
    X = np.column_stack([age, exposure, site])
    return Sample(X, times.argmin(axis=1), times.min(axis=1), event_rate, death_rate)


def create_tied_sample():
    """400 rows with durations in half years. The reference values in the tests are R's for these rows."""
    sample = simulate_sample(400, seed=1)
    return Sample(sample.X, sample.event_type, np.ceil(2 * sample.duration) / 2, sample.event_rate, sample.death_rate)
