"""The best Gini stump for changing row weights, from columns that are sorted once."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.tree import DecisionTreeClassifier
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF, TREE_UNDEFINED, Tree

_MIN_VALUE_DIFFERENCE = np.float32(1e-7)  # scikit-learn does not split between closer values


class StumpSearch:
    """Finds the stump that `DecisionTreeClassifier(max_depth=1)` fits on `X` and two-class `y`, up to ties."""

    def __init__(self, X: np.ndarray, y: np.ndarray) -> None:
        self._X = np.asfortranarray(X, np.float32)
        self.classes, labels = np.unique(y, return_inverse=True)
        self._is_positive = labels == 1
        order = np.argsort(self._X.T, axis=1, kind="stable")
        values = np.take_along_axis(self._X.T, order, axis=1)
        # A bin is a run of equal values. Every bin but a column's last ends at a candidate threshold.
        ends_bin = np.ones(values.shape, bool)
        ends_bin[:, :-1] = values[:, 1:] > values[:, :-1] + _MIN_VALUE_DIFFERENCE
        self._columns, self._last_ranks = np.nonzero(ends_bin)
        self._is_last_bin = self._last_ranks == len(y) - 1
        self._values = values
        bounds = np.concatenate([[0], np.flatnonzero(ends_bin) + 1])
        self._class_bins = []
        for is_class in (~self._is_positive, self._is_positive):
            bins = csr_array((is_class[order.ravel()].astype(float), order.ravel(), bounds), copy=True)
            bins.eliminate_zeros()
            self._class_bins.append(bins)

    @property
    def has_candidates(self) -> bool:
        return not self._is_last_bin.all()

    def fit_stump(self, weights: np.ndarray) -> tuple[DecisionTreeClassifier, np.ndarray]:
        """Return the best stump for the positive row `weights`, and a mask of the rows that it misclassifies."""
        positive_total = weights @ self._is_positive
        totals = np.array([weights.sum() - positive_total, positive_total])
        left = []
        for bins, total in zip(self._class_bins, totals, strict=True):
            sums = bins @ weights
            sums[self._is_last_bin] -= total  # restarts the running sum for the next column
            left.append(np.cumsum(sums, out=sums))
        impurity = _compute_weighted_gini(*left) + _compute_weighted_gini(totals[0] - left[0], totals[1] - left[1])
        impurity[self._is_last_bin] = np.inf
        best = int(impurity.argmin())
        column, rank = self._columns[best], self._last_ranks[best]
        threshold = float(self._values[column, rank]) / 2 + float(self._values[column, rank + 1]) / 2
        left_totals = np.array([left[0][best], left[1][best]])
        class_weights = np.maximum([totals, left_totals, totals - left_totals], 1e-300)
        is_left = self._X[:, column] <= np.float64(threshold)
        left_label, right_label = class_weights[1:].argmax(axis=1) == 1
        stump = self._build_stump(column, threshold, class_weights, rank + 1)
        return stump, ((is_left & left_label) | (~is_left & right_label)) != self._is_positive

    def _build_stump(
        self, column: int, threshold: float, class_weights: np.ndarray, left_count: int
    ) -> DecisionTreeClassifier:
        row_count, column_count = self._X.shape
        fractions = class_weights / class_weights.sum(axis=1, keepdims=True)
        nodes = np.zeros(3, NODE_DTYPE)
        nodes["left_child"], nodes["right_child"] = (1, TREE_LEAF, TREE_LEAF), (2, TREE_LEAF, TREE_LEAF)
        nodes["feature"] = column, TREE_UNDEFINED, TREE_UNDEFINED
        nodes["threshold"] = threshold, TREE_UNDEFINED, TREE_UNDEFINED
        nodes["impurity"] = 2 * fractions[:, 0] * fractions[:, 1]
        nodes["n_node_samples"] = row_count, left_count, row_count - left_count
        nodes["weighted_n_node_samples"] = class_weights.sum(axis=1)
        stump = DecisionTreeClassifier(max_depth=1)
        stump.n_features_in_ = stump.max_features_ = column_count
        stump.n_outputs_, stump.classes_, stump.n_classes_ = 1, self.classes, 2
        stump.tree_ = Tree(column_count, np.array([2], np.intp), 1)
        stump.tree_.__setstate__({"max_depth": 1, "node_count": 3, "nodes": nodes, "values": fractions[:, None]})
        return stump


def _compute_weighted_gini(negative: np.ndarray, positive: np.ndarray) -> np.ndarray:
    # Rounding can leave a sum slightly below zero, so the denominator is bounded.
    return negative * positive / np.maximum(negative + positive, 1e-14)
