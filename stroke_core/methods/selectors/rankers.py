"""Ranking by correlation, by mutual information and by CatBoost's importance."""

from collections.abc import Callable

import numpy as np
from sklearn.feature_selection import mutual_info_classif

from stroke_core.methods.classifiers.boosters import build_catboost
from stroke_core.methods.declaration import MAX_EXACT_ROWS, Context, Rows, Selection
from stroke_core.methods.fitting import fit_classifier, get_weighted_indices
from stroke_core.methods.imputers.fills import impute_random_draws
from stroke_core.methods.indicators import encode_indicators
from stroke_core.methods.selectors.binning import compute_total_entropy
from stroke_core.methods.selectors.ranking import compute_correlations, select_top_indices

_BIN_COUNT = 16


def build_pearson_selector(context: Context, top: int) -> Callable[[Rows], Selection]:
    def select(rows: Rows) -> Selection:
        scores = compute_correlations(rows, context.levels)
        return Selection(select_top_indices(scores, top, scores), tuple(scores.tolist()))

    return select


def build_mutual_information_selector(context: Context, top: int) -> Callable[[Rows], Selection]:
    def select(rows: Rows) -> Selection:
        X = impute_random_draws(rows.x.copy(), context.seed)
        # Repeated rows would be each other's nearest neighbours, so weights thin the rows instead.
        thinned = np.unique(get_weighted_indices(rows.weights))
        scores = np.zeros(X.shape[1])
        for index, (values, levels) in enumerate(zip(X.T, context.levels, strict=True)):
            distinct, codes = np.unique(values, return_inverse=True)
            if levels or len(distinct) <= _BIN_COUNT:
                scores[index] = _compute_discrete_mutual_information(codes, rows)
            elif len(values) > MAX_EXACT_ROWS:
                cuts = np.quantile(values, np.arange(1, _BIN_COUNT) / _BIN_COUNT)
                scores[index] = _compute_discrete_mutual_information(np.searchsorted(cuts, values), rows)
            else:
                scores[index] = mutual_info_classif(values[thinned, None], rows.y[thinned], random_state=context.seed)[
                    0
                ]
        return Selection(
            select_top_indices(scores, top, compute_correlations(rows, context.levels)), tuple(scores.tolist())
        )

    return select


def _compute_discrete_mutual_information(codes: np.ndarray, rows: Rows) -> float:
    """Return the mutual information of `codes` and the outcome in nats, as scikit-learn does."""
    table = np.array([np.bincount(codes, rows.weights * (rows.y == outcome)) for outcome in (0, 1)])
    bits = compute_total_entropy(table.sum(axis=1)) - compute_total_entropy(table).sum()
    return max(float(bits * np.log(2) / table.sum()), 0)


def build_catboost_selector(context: Context, top: int) -> Callable[[Rows], Selection]:
    def select(rows: Rows) -> Selection:
        X, source_column_indices = encode_indicators(impute_random_draws(rows.x.copy(), context.seed), context.levels)
        model = build_catboost(Context(context.seed, context.threads), iterations=200, depth=4, learning_rate=0.05)
        fit_classifier(model, Rows(X, rows.y, rows.weights, rows.groups))
        scores = np.bincount(source_column_indices, model.get_feature_importance())
        return Selection(
            select_top_indices(scores, top, compute_correlations(rows, context.levels)), tuple(scores.tolist())
        )

    return select
