"""Time, estimated time and memory of whole studies, with warm workers.

python benchmarks/studies.py quick [FILE ...]      the quick preset; without files, on both built-in cohorts
python benchmarks/studies.py hmla-network [FILE]   10 × 5 folds, 10 ant lions × 10 rounds, 1,840 rows
"""

import sys
from contextlib import closing

import numpy as np
from timing import start_warm_executor, time_study

from stroke_core import builtin_cohort, load_cohort, load_study

HMLA_ROWS = 1840


def sample_cohort(cohort, count):
    rows = np.sort(np.random.default_rng(0).choice(len(cohort.y), count, replace=False))
    return cohort.take(rows)


if __name__ == "__main__":
    work, *files = sys.argv[1:] or ["quick"]
    cohorts = [load_cohort(file) for file in files] or [builtin_cohort(all_columns=True), builtin_cohort()]
    study = load_study("quick")
    if work == "hmla-network":
        study = load_study("hmla").changed(imputers=["knn"], classifiers=["dnn"])
        cohorts = [sample_cohort(cohorts[0], HMLA_ROWS)]
    with closing(start_warm_executor("catboost", "sklearn.ensemble")) as workers:
        for cohort in cohorts:
            timing = time_study(cohort, study, workers)
            print(
                f"{cohort.name} ({len(cohort.y):,} × {len(cohort.predictors)}): {timing.fit_count} fits in "
                f"{timing.seconds:.1f} s, {timing.seconds / timing.estimated_seconds:.2f} times the estimate; "
                f"{timing.peak_gb:.1f} GB; best AUC {timing.leaderboard['auc'].max():.3f}",
                flush=True,
            )
