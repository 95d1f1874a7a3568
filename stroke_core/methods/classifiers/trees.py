"""scikit-learn's tree models."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from stroke_core.methods.classifiers.stumps import StumpSearch
from stroke_core.methods.declaration import Context, Value


class ForestTree(DecisionTreeClassifier):
    """A tree that copies out its bootstrap sample, so that its time does not grow with the rows left out."""

    def _fit(self, X: Any, y: np.ndarray, sample_weight: Any = None, **options: Any) -> Self:
        if sample_weight is not None and not issparse(X):
            rows = np.flatnonzero(sample_weight)
            if 2 * len(rows) < len(y) and np.array_equal(np.unique(y[rows]), np.arange(y.max() + 1)):
                X, y, sample_weight = np.asfortranarray(X[rows]), y[rows], sample_weight[rows]
        return super()._fit(X, y, sample_weight, **options)


class Forest(RandomForestClassifier):
    """A forest whose `max_samples` is a cap, and which adds up its trees in a fixed order without a thread pool."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        cap = self.max_samples  # type: ignore[has-type]
        self.max_samples = None if isinstance(cap, int) and cap >= len(y) else cap
        try:
            return super().fit(X, y, sample_weight)
        finally:
            self.max_samples = cap

    def _make_estimator(self, append: bool, random_state: np.random.RandomState) -> DecisionTreeClassifier:
        # Cloning inspects the constructor's signature five times, which takes as long as growing a small tree.
        parameters = {name: getattr(self, name) for name in self.estimator_params}
        tree_type = ForestTree if self.n_outputs_ == 1 else DecisionTreeClassifier
        return tree_type(**parameters | {"random_state": random_state.randint(np.iinfo(np.int32).max)})

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        if self.n_outputs_ > 1:
            return super().predict_proba(X)
        return _average_tree_predictions(self, X, [len(self.estimators_)])[0]


class AdaBoost(AdaBoostClassifier):
    """AdaBoost that sorts each column once per fit, and validates its input once per prediction, not once per tree."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        try:
            return super().fit(X, y, sample_weight)
        finally:
            self.__dict__.pop("_stump_search", None)  # it holds the training rows

    def _boost(self, iboost: int, X: Any, y: np.ndarray, sample_weight: np.ndarray, random_state: Any) -> Any:
        # scikit-learn fits the first stump, which checks the input, and any that ends the boosting.
        if iboost == 1:
            is_supported = self.n_classes_ == 2 and self.estimator is None and not issparse(X) and sample_weight.all()
            self._stump_search = StumpSearch(X, y) if is_supported else None
        if iboost and self._stump_search and self._stump_search.has_candidates:
            stump, is_incorrect = self._stump_search.fit_stump(sample_weight)
            if 0 < (error := sample_weight @ is_incorrect / sample_weight.sum()) < 0.5:
                self.estimators_.append(stump)
                stump_weight = self.learning_rate * np.log((1 - error) / error)
                return sample_weight * (1 + np.expm1(stump_weight) * is_incorrect), stump_weight, error
        return super()._boost(iboost, X, y, sample_weight, random_state)

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        if self.n_classes_ != 2 or self.estimator is not None or issparse(X):
            return super().decision_function(X)
        X = validate_data(self, X, reset=False, dtype=np.float32, order="F")
        total = np.zeros(len(X))
        for stump, weight in zip(self.estimators_, self.estimator_weights_, strict=False):
            tree = stump.tree_
            votes = np.where(tree.value[:, 0].argmax(axis=1), weight, -weight)
            total += np.where(X[:, tree.feature[0]] <= tree.threshold[0], *votes[1:]) if len(votes) > 1 else votes[0]
        return 2 * total / self.estimator_weights_.sum()


def build_decision_tree(
    context: Context, max_depth: int, max_features: str, **settings: Value
) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(
        max_depth=max_depth or None,
        max_features=None if max_features == "all" else max_features,
        random_state=context.seed,
        **settings,
    )


def build_random_forest(
    context: Context, max_depth: int, max_features: int, max_samples: int, max_inner_trees: int, **settings: Value
) -> Forest:
    return Forest(
        max_depth=max_depth or None,
        max_features=max_features or "sqrt",
        max_samples=max_samples or None,
        random_state=context.seed,
        n_jobs=context.threads,
        **settings,
    )


def build_gradient_boosting(context: Context, max_depth: int, **settings: Value) -> GradientBoostingClassifier:
    return GradientBoostingClassifier(max_depth=max_depth or None, random_state=context.seed, **settings)


def predict_forest_stages(forest: Forest, X: np.ndarray, tree_counts: Sequence[int]) -> list[np.ndarray]:
    return [means[:, 1] for means in _average_tree_predictions(forest, X, tree_counts)]


def _average_tree_predictions(forest: Forest, X: Any, tree_counts: Sequence[int]) -> list[np.ndarray]:
    X = forest._validate_X_predict(X)
    total, stages = np.zeros((X.shape[0], forest.n_classes_)), {}
    for count, member in enumerate(forest.estimators_[: max(tree_counts)], start=1):
        total += member.tree_.predict(X)
        if count in tree_counts:
            stages[count] = total / count
    return [stages[count] for count in tree_counts]


def predict_boosted_stages(booster: Any, X: np.ndarray, tree_counts: Sequence[int]) -> list[np.ndarray]:
    stages = {}
    for count, probabilities in enumerate(booster.staged_predict_proba(X), start=1):
        if count in tree_counts:
            stages[count] = probabilities[:, 1]
    return [stages.get(count, probabilities[:, 1]) for count in tree_counts]  # AdaBoost stops early at a perfect fit
