"""Patients with a published or hand-computed result for each score."""

from typing import NamedTuple

import numpy as np

from stroke_core.clinic.scores import SCORES


class Example(NamedTuple):
    key: str
    values: dict  # of every input that the score needs
    percent: str  # to the precision at which it is known
    points: int | None = None

    def matches(self, risk):
        return f"{100 * risk:.{len(self.percent.partition('.')[2])}f}" == self.percent


def complete_values(key, **values):
    """Return `values` with No for each other yes/no input of the score `key`."""
    return {column.name: "No" for column in SCORES[key].columns if column.levels == ("No", "Yes")} | values


def _list_examples(key, percent_by_sex, conditions="", points=None, **values):
    values |= dict.fromkeys(conditions.split(), "Yes")
    return [Example(key, complete_values(key, sex=sex, **values), text, points) for sex, text in percent_by_sex.items()]


_FRAMINGHAM, _PREVENT, _CHS, _VASC = SCORES
# fmt: off
EXAMPLES = [
    *_list_examples(_FRAMINGHAM, {"Male": "1.74", "Female": "0.99"}, age=57, systolic_bp=135),
    *_list_examples(_FRAMINGHAM, {"Male": "3.29", "Female": "4.06"}, "bp_treated atrial_fibrillation",
                    age=57, systolic_bp=135),
    *_list_examples(_FRAMINGHAM, {"Male": "7.063", "Female": "4.900"}, "smoker diabetes", age=60, systolic_bp=115),
    *_list_examples(_FRAMINGHAM, {"Male": "34.434", "Female": "14.294"},
                    "bp_treated smoker diabetes cardiovascular_disease", age=72, systolic_bp=150),
    *_list_examples(_PREVENT, {"Female": "5.40", "Male": "5.21"}, "bp_treated diabetes",
                    age=50, total_cholesterol=200, hdl_cholesterol=45, systolic_bp=160, egfr=90),
    *_list_examples(_PREVENT, {"Female": "7.2298", "Male": "9.2190"}, "bp_treated smoker statin",
                    age=70, total_cholesterol=240, hdl_cholesterol=35, systolic_bp=105, egfr=45),
    *_list_examples(_CHS, {"Male": "7.7"}, "cardiovascular_disease", 20,
                    age=75, systolic_bp=145, walk_seconds=5, creatinine=1.3),
    *_list_examples(_CHS, {"Female": "29"}, "atrial_fibrillation diabetes", 36,
                    age=80, systolic_bp=165, walk_seconds=6, creatinine=1),
    *_list_examples(_VASC, {"Female": "7.2"}, "atrial_fibrillation hypertension diabetes", 5, age=78),
    *_list_examples(_VASC, {"Male": "3.2"}, "atrial_fibrillation prior_stroke", 3, age=66),
]
# fmt: on


def draw_valid_patient(score, rng):
    """Return a complete encoded row of `score.columns`, drawn from all the values that the score accepts."""
    candidates = [score.list_candidate_values(index) for index in range(len(score.columns))]
    return np.array(
        [
            rng.choice(values) if column.levels else rng.uniform(values[0], min(values[-1], values[0] + cap))
            for column, values, cap in zip(
                score.columns, candidates, rng.choice([10, 300], len(candidates)), strict=True
            )
        ]
    )
