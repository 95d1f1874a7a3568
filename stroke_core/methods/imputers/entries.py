"""The registry entries of the imputers."""

from stroke_core.methods.declaration import MAX_EXACT_ROWS, MAX_IMPUTATION_MODEL_ROWS, Method, Setting, estimator

IMPUTERS = (
    Method(
        "pmm",
        "Predictive mean matching",
        "Imputes training rows from similar donors, given the outcome, and new patients by regression without it.",
        "Missing-Data Adjustments in Large Surveys (1988)",
        estimator(".imputers.matching:MatchingImputer"),
        settings=(Setting("imputations", "Imputations", 1, (1, 100)),),
        cost=lambda row_count, column_count, settings: (
            int(settings["imputations"]) * column_count * (3e-4 + 1e-7 * (row_count + min(row_count, 20_000)))
        ),
        approximation_note=(
            f"Imputation models and donors came from {MAX_IMPUTATION_MODEL_ROWS:,} training rows, sampled by outcome."
        ),
        max_exact_rows=MAX_IMPUTATION_MODEL_ROWS,
        imputes_from_outcome=True,
    ),
    Method(
        "hot_deck",
        "Hot deck",
        "Imputes random observed values in training rows, and the median or mode for new patients.",
        "A Review of Hot Deck Imputation for Survey Non-response (2010)",
        estimator(".imputers.fills:HotDeckImputer"),
        cost=lambda row_count, column_count, settings: 2e-8 * row_count * column_count,
    ),
    Method(
        "median",
        "Median imputation",
        "Imputes the median, or the mode of a categorical variable.",
        "Standard practice",
        estimator(".imputers.fills:CentralValueImputer"),
        cost=lambda row_count, column_count, settings: 2e-8 * row_count * column_count,
        imputes_constant=True,
    ),
    Method(
        "mean",
        "Mean imputation",
        "Imputes the mean, or the mode of a categorical variable.",
        "Standard practice",
        estimator(".imputers.fills:CentralValueImputer", average="mean"),
        cost=lambda row_count, column_count, settings: 2e-8 * row_count * column_count,
        imputes_constant=True,
    ),
    Method(
        "knn",
        "Nearest-neighbour imputation",
        "Imputes from the most similar training patients, weighted by inverse distance.",
        "Missing value estimation methods for DNA microarrays (2001); scikit-learn",
        estimator(".imputers.predictive:NeighbourImputer"),
        settings=(Setting("n_neighbors", "Neighbours", 10, (1, 200)),),
        cost=lambda row_count, column_count, settings: (
            row_count * min(row_count, MAX_EXACT_ROWS) * (5e-9 + 1e-9 * column_count)
        ),
        approximation_note=f"Missing values were imputed from a random sample of {MAX_EXACT_ROWS:,} training rows.",
        max_exact_rows=MAX_EXACT_ROWS,
        keeps_rows=True,
    ),
    Method(
        "mice",
        "Chained equations",
        "Predicts each incomplete variable from the others in turn, giving one completed table.",
        "mice: Multivariate Imputation by Chained Equations in R (2011); scikit-learn",
        estimator(".imputers.predictive:ChainedImputer"),
        settings=(
            Setting("max_iter", "Rounds", 5, (1, 100)),
            Setting("n_nearest_features", "Columns that predict each one (0 for all)", 20, (0, 10_000)),
        ),
        cost=lambda row_count, column_count, settings: (
            int(settings["max_iter"]) * column_count * (1e-3 + 1e-7 * row_count)
        ),
        stored_types=("sklearn.impute._iterative.IterativeImputer", "sklearn.impute._iterative._ImputerTriplet"),
    ),
    Method(
        "listwise",
        "Complete cases",
        "Trains on complete cases only. Imputes the median or mode for new patients.",
        "Standard practice",
        estimator(".imputers.fills:CentralValueImputer"),
        cost=lambda row_count, column_count, settings: 2e-8 * row_count * column_count,
        drops_rows=True,
    ),
)
