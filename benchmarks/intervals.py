"""How often the AUC interval covers the truth, and how well the best of many is corrected.

    python benchmarks/intervals.py

Each trial cross-validates a logistic regression on a fresh cohort. The truth is the AUC, in the whole population, of
the model fitted to all of that cohort.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from stroke_core.evaluation.logistic import fit_logistic
from stroke_core.evaluation.metrics import compute_auc, estimate_auc
from stroke_core.evaluation.optimism import compute_corrected_best_auc
from stroke_core.evaluation.predictions import Predictions, build_test_set_predictions

TRIAL_COUNT, FOLD_COUNT = 500, 5


def is_true_auc_covered(
    random: np.random.Generator,
    subject_count: int,
    event_count: int,
    column_count: int,
    separation: float,
    repeat_count: int,
) -> bool:
    y = (np.arange(subject_count) < event_count).astype(int)
    shift = np.full(column_count, separation / np.sqrt(column_count))
    terms = np.vstack([np.ones(subject_count), random.normal(np.outer(shift, y))])

    def fit(rows: np.ndarray) -> np.ndarray:
        return fit_logistic(terms[:, rows], y[rows], np.ones(rows.sum()))

    risks, folds = np.empty((repeat_count, subject_count)), np.empty((repeat_count, subject_count), dtype=int)
    for risk, fold in zip(risks, folds, strict=True):
        fold[:] = (
            np.concatenate([random.permutation(event_count), random.permutation(subject_count - event_count)])
            % FOLD_COUNT
        )
        for number in range(FOLD_COUNT):
            risk[fold == number] = ndtr(fit(fold != number) @ terms[:, fold == number] / 3)
    row = np.tile(np.arange(subject_count), repeat_count)
    repeat = np.repeat(np.arange(repeat_count), subject_count)
    predictions = Predictions(
        row, folds.ravel() + FOLD_COUNT * repeat, repeat, row, y[row], np.ones(len(row)), risks.ravel()
    )
    _, low, high = estimate_auc(predictions)
    slopes = fit(np.ones(subject_count, dtype=bool))[1:]
    return bool(low <= ndtr(slopes @ shift / np.linalg.norm(slopes) / np.sqrt(2)) <= high)


def main() -> None:
    random = np.random.default_rng(0)
    for subject_count, event_count, column_count, max_auc, repeat_count in (
        (5000, 250, 8, 0.84, 1),
        (2000, 110, 20, 0.8, 1),
        (735, 75, 8, 0.72, 1),
        (735, 75, 8, 0.72, 3),
        (735, 75, 25, 0.72, 1),
        (400, 30, 8, 0.84, 1),
        (735, 75, 8, 0.5, 1),
    ):
        separation = np.sqrt(2) * ndtri(max_auc)
        coverage = np.mean(
            [
                is_true_auc_covered(random, subject_count, event_count, column_count, separation, repeat_count)
                for _ in range(TRIAL_COUNT)
            ]
        )
        setting = (
            f"{subject_count:>4} people, {event_count:>3} strokes, {column_count:>2} columns, AUC up to {max_auc:.2f}"
        )
        print(f"{setting}, {repeat_count} × {FOLD_COUNT} folds: covered {coverage:.1%}", flush=True)
    y = np.arange(1000) < 100
    fields = [[build_test_set_predictions(y, random.random(1000)) for _ in range(50)] for _ in range(30)]
    uncorrected, corrected = np.mean(
        [(max(map(compute_auc, field)), compute_corrected_best_auc(field)) for field in fields], axis=0
    )
    print(f"The best of 50 noise pipelines, over {len(fields)} trials: {uncorrected:.3f}, corrected to {corrected:.3f}")


if __name__ == "__main__":
    main()
