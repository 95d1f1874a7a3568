"""Simulated baseline and events tables in the layout of the Cardiovascular Health Study, with known risks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from stroke_core.cohort.target import DAYS_PER_YEAR


@dataclass(frozen=True)
class SimulatedTables:
    baseline: pd.DataFrame
    events: pd.DataFrame
    eligible: np.ndarray  # without an earlier stroke
    stroke_rate: np.ndarray
    death_rate: np.ndarray

    def compute_true_risk(self, years: float) -> float:
        """Return the eligible participants' mean probability of a stroke before death and within `years`."""
        total_rate = self.stroke_rate + self.death_rate
        return float((self.stroke_rate / total_rate * (1 - np.exp(-total_rate * years)))[self.eligible].mean())

    def write(self, directory: Path) -> tuple[Path, Path]:
        """Write the baseline and events files to `directory`, and return their paths."""
        paths = directory / "basebothfinal.csv", directory / "events.csv"
        self.baseline.to_csv(paths[0], index=False)
        self.events.rename(columns=str.lower).to_csv(paths[1], index=False)
        return paths


def simulate_chs(
    subject_count: int = 5888, column_count: int = 416, missing: float = 0.3, loss_rate: float = 0.12, seed: int = 0
) -> SimulatedTables:
    """Simulate up to 12 years of follow-up.

    Args:
        subject_count: The number of baseline rows.
        column_count: The number of baseline columns. Those after the first 15 are noise.
        missing: The fraction of missing values in the noise columns.
        loss_rate: The yearly hazard of loss to follow-up; the default censors about 40% within five years.
        seed: The random seed.
    """
    random = np.random.default_rng(seed)

    def draw_binary(probability: float) -> np.ndarray:
        return (random.random(subject_count) < probability).astype(int)

    band = np.minimum(random.geometric(0.22, subject_count), 13)
    known = {
        "AGE2": band,
        "GEND01": draw_binary(0.42),
        "AVZMSYS": random.normal(136, 21, subject_count).clip(80, 230).round(),
        "AVZMDIA": random.normal(71, 11, subject_count).clip(35, 120).round(),
        "DIABADA": random.choice([1, 2, 3, 4], subject_count, p=[0.7, 0.14, 0.08, 0.08]),
        "SMOKE": random.choice([1, 2, 3], subject_count, p=[0.46, 0.42, 0.12]),
        "AFIB": draw_binary(0.04),
        "ECGLVH": draw_binary(0.05),
        "GLU44": random.lognormal(4.67, 0.2, subject_count).round(),
        "CHOLADJ": random.normal(211, 39, subject_count).clip(80, 420).round(),
        "BMI": random.normal(26.7, 4.5, subject_count).clip(15, 55).round(1),
        "HTNMED06": draw_binary(0.47),
        "MIBLMOD": draw_binary(0.1),
        "STBLMOD": draw_binary(0.04),
    }
    log_hazard_ratio = (
        0.13 * (band - 4) + 0.018 * (known["AVZMSYS"] - 136) + 0.6 * (known["DIABADA"] > 2) + 0.9 * known["AFIB"]
    )
    stroke_rate, death_rate = (
        0.022 * np.exp(log_hazard_ratio + 0.4 * (known["SMOKE"] == 3)),
        0.03 * np.exp(0.17 * (band - 4)),
    )
    noise_columns = {
        f"VAR{number:03}": draw_binary(0.3) if number % 3 == 0 else random.normal(50, 10, subject_count).round(1)
        for number in range(column_count - len(known) - 1)
    }
    baseline = pd.DataFrame({"IDNO": 3_000_000 + 7 * np.arange(subject_count), **known, **noise_columns})
    missing_probability = [
        0 if name in ("IDNO", "AGE2", "GEND01", "STBLMOD") else 0.03 if name in known else missing for name in baseline
    ]
    baseline = baseline.mask(random.random(baseline.shape) < missing_probability)

    stroke, death, attack = (random.exponential(1 / rate, subject_count) for rate in (stroke_rate, death_rate, 0.02))
    end = np.minimum(death, np.minimum(random.exponential(1 / loss_rate, subject_count), 12))
    death_kind = random.choice([1, 9, 11], subject_count)  # a fatal heart attack is known only by FATAL

    def create_event_rows(
        mask: np.ndarray, kind: np.ndarray | int, time: np.ndarray | float, fatal: int = 0
    ) -> pd.DataFrame:
        frame = {
            "IDNO": baseline["IDNO"],
            "EVTYPE": kind,
            "TTOEVENT": time * DAYS_PER_YEAR,
            "CENSTIME": end * DAYS_PER_YEAR,
        }
        return pd.DataFrame(frame | {"INCREC": 1, "FATAL": fatal})[mask].round()

    has_event = (stroke < end, attack < end, death <= end)
    events = pd.concat(
        [
            create_event_rows(has_event[0], 3, stroke),
            create_event_rows(stroke + 2 < end, 3, stroke + 2).assign(INCREC=0),
            create_event_rows(has_event[1], 1, attack),
            create_event_rows(has_event[2], death_kind, death, fatal=1),
            create_event_rows(~np.any(has_event, axis=0), 0, np.nan),
        ]
    )
    return SimulatedTables(
        baseline, events.sample(frac=1, random_state=seed), known["STBLMOD"] == 0, stroke_rate, death_rate
    )
