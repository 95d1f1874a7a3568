"""Fast cross-validated scores for subsets of variables."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack
from sklearn.linear_model import LogisticRegression

from stroke_core.methods.declaration import Rows
from stroke_core.methods.folds import assign_stratified_group_folds
from stroke_core.methods.imputers.fills import impute_random_draws
from stroke_core.methods.indicators import encode_indicators

FOLD_COUNT = 5
RIDGE_PENALTY = 10.0
_BATCH_SIZE = 4_096


class SubsetScorer:
    """The inner-fold log loss of ridge logistic regression on each subset, with a small penalty for its size.

    Each fold fits all variables once. A subset's coefficients then come from the quadratic approximation of
    "Efficient Screening of Nonnormal Regression Models" (1978), which needs no pass over the training rows and is
    most accurate for the best subsets, which omit only weak predictors.
    """

    def __init__(self, rows: Rows, levels: Sequence[int], size_penalty: float, seed: int) -> None:
        X, source_column_indices = encode_indicators(impute_random_draws(rows.x.copy(), seed), levels)
        scales = np.where((np.array(levels)[source_column_indices] == 0) & (np.ptp(X, axis=0) > 0), X.std(axis=0), 0.5)
        X = np.column_stack([(X - X.mean(axis=0)) / scales, np.ones(len(X))])
        folds = assign_stratified_group_folds(rows.y, rows.groups, min(FOLD_COUNT, len(np.unique(rows.groups))), seed)
        self._source_column_indices, self._size_penalty = source_column_indices, size_penalty
        self._loss_cache: dict[bytes, float] = {}
        self._folds = []
        model = LogisticRegression(C=1 / RIDGE_PENALTY, solver="newton-cholesky", warm_start=True)
        for is_held_out in (folds == fold for fold in np.unique(folds)):
            train, weights = X[~is_held_out], rows.weights[~is_held_out]
            risk = model.fit(train[:, :-1], rows.y[~is_held_out], weights).predict_proba(train[:, :-1])[:, 1]
            train *= np.sqrt(weights * risk * (1 - risk))[:, None]
            hessian = train.T @ train + np.diag(np.append(np.full(len(source_column_indices), RIDGE_PENALTY), 1e-9))
            signed = (X[is_held_out] * (1 - 2.0 * rows.y[is_held_out, None])).astype(np.float32)
            weight_fractions = rows.weights[is_held_out] / rows.weights.sum()
            self._folds.append((hessian, hessian @ np.append(model.coef_, model.intercept_), signed, weight_fractions))

    def __call__(self, subsets: np.ndarray) -> np.ndarray:
        """Return the loss of each boolean mask in `subsets`."""
        uncached = {subset.tobytes(): subset for subset in subsets if subset.tobytes() not in self._loss_cache}
        if uncached:
            uncached_subsets = np.array(list(uncached.values()))
            losses = self._compute_log_losses(uncached_subsets) * (
                1 + self._size_penalty * uncached_subsets.mean(axis=1)
            )
            self._loss_cache.update(zip(uncached, losses, strict=True))
        return np.array([self._loss_cache[subset.tobytes()] for subset in subsets])

    def _compute_log_losses(self, subsets: np.ndarray) -> np.ndarray:
        columns = [np.flatnonzero(np.append(subset[self._source_column_indices], True)) for subset in subsets]
        losses = np.zeros(len(subsets))
        for hessian, target, signed, weight_fractions in self._folds:
            coefficients = np.zeros((len(subsets), len(target)), dtype=np.float32)
            for row, column_indices in zip(coefficients, columns, strict=True):
                row[column_indices] = lapack.dposv(hessian[column_indices][:, column_indices], target[column_indices])[
                    1
                ]
            for start in range(0, len(signed), _BATCH_SIZE):
                batch = slice(start, start + _BATCH_SIZE)
                losses += np.log1p(np.exp(np.minimum(coefficients @ signed[batch].T, 50))) @ weight_fractions[batch]
        return losses
